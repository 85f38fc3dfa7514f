# docker build -f Containerfile -t structd .
# buildah build --format docker -t structd .      (the OCI format has no health check)
ARG BASE=debian:12-slim

FROM $BASE AS build
WORKDIR /source
COPY scripts/packages scripts/packages.txt scripts/
RUN scripts/packages install build
COPY . .
RUN apt-get install -y -qq --no-install-recommends make && make
# The packages that hold the libraries that it is linked with.
RUN ldd build/structd | awk '/=>/ { sub(".*/", "*/", $3); print $3 }' | xargs dpkg-query -S | \
    cut -d: -f1 | sort -u >build/libraries.txt

FROM $BASE
COPY --from=build /source/build/libraries.txt /tmp/
RUN apt-get update -qq && \
    xargs apt-get install -y -qq --no-install-recommends ca-certificates curl </tmp/libraries.txt && \
    rm -rf /tmp/libraries.txt /var/lib/apt/lists /var/cache/apt && \
    useradd --system --uid 999 --user-group --no-create-home structd && \
    install -d -o structd -g structd -m 700 /data
COPY --from=build /source/build/structd /usr/local/bin/
COPY packaging/healthcheck /usr/local/bin/structd-healthcheck

# Other machines can reach this address, so the server does not start without a token.
ENV STRUCTD_LISTEN=0.0.0.0:7380 STRUCTD_DATA=/data
USER 999:999
VOLUME /data
EXPOSE 7380
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["structd-healthcheck"]
ENTRYPOINT ["structd"]
