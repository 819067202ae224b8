# From the checkout: docker build -f docker/Dockerfile -t neolink .
FROM python:3.12-slim

COPY pyproject.toml README.md /src/
COPY neolink /src/neolink
RUN pip install --no-cache-dir "/src[formats,communities]" \
    && rm -r /src \
    && useradd --create-home --uid 1000 neolink \
    && install -d -o neolink -g neolink /cache

# A volume on /cache keeps the compiled kernels from one run to the next.
ENV NUMBA_CACHE_DIR=/cache
USER 1000
WORKDIR /home/neolink
ENTRYPOINT ["neolink"]
CMD ["--help"]
