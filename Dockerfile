FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w ${VERSION:+-X roster/internal/cli.version=$VERSION}" -o /roster .

# Alpine brings the root certificates for TLS, and wget for the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 roster && mkdir /data && chown roster:roster /data
COPY --from=build /roster /usr/local/bin/roster
USER 10001:10001
ENV ROSTER_LISTEN=0.0.0.0:8080 \
    ROSTER_BASE_URL=http://localhost:8080 \
    ROSTER_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["roster"]
CMD ["serve"]
