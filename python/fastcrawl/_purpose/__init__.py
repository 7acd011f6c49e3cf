"""`run --purpose`: keeps out of a crawl the pages whose sites refuse the use that it is for."""
