"""A script that moves one uploaded package out of a cluster's store, to a file descriptor.

`submit`'s entry point runs it before it knows that fastcrawl can be loaded, so it imports only Ray.
"""

import logging
import sys

if __name__ == "__main__":
    import ray
    from ray.experimental import internal_kv

    uri, descriptor = sys.argv[1:]
    ray.init(address="auto", log_to_driver=False, logging_level=logging.ERROR)
    content = internal_kv._internal_kv_get(uri)
    internal_kv._internal_kv_del(uri)
    with open(int(descriptor), "wb") as pipe:
        pipe.write(content or b"")
