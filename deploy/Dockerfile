# From the project's folder: docker build -f deploy/Dockerfile -t poccd .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN make release VERSION="$VERSION" PLATFORMS="$TARGETOS/$TARGETARCH" \
 && install -D dist/poccd-* /image/usr/local/bin/poccd \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 700 -o 65532 -g 65532 /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
# Beyond loopback the ledger needs POCC_TLS_CERT and POCC_TLS_KEY, or POCC_INSECURE_HTTP=true,
# and a witness the same with POCC_WITNESS_.
ENV PATH=/usr/local/bin \
    POCC_DATA=/data/ledger POCC_LISTEN=:8420 \
    POCC_WITNESS_DATA=/data/witness POCC_WITNESS_LISTEN=:8421
VOLUME /data
WORKDIR /data
EXPOSE 8420 8421
ENTRYPOINT ["poccd"]
# With --json, no sign-in link is written to the log, even with a terminal attached.
CMD ["serve", "--json"]
