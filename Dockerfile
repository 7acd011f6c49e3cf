# An image for the head and the workers alike: docker build -t fastcrawl .
FROM python:3.11-bookworm AS build
COPY --from=rust:1-bookworm /usr/local/cargo /usr/local/cargo
COPY --from=rust:1-bookworm /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /source
COPY Cargo.toml Cargo.lock pyproject.toml README.md LICENSE ./
COPY rust rust
COPY python python
RUN pip wheel --no-deps --wheel-dir /wheels .

FROM python:3.11-slim-bookworm
# `ray up` reaches the workers with ssh and rsync, and KubeRay's probes use wget.
RUN apt-get update && apt-get install -y --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir /wheels/*.whl 'ray[default]' obstore && rm -r /wheels
# With this file, Ray does not ask the cloud's metadata addresses where it runs.
RUN echo '{}' > /root/ray_bootstrap_config.yaml
# Ray sends one report even when they are off, so its address for them is a closed port.
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
CMD ["fastcrawl", "--help"]
