# One image for flows, Prefect workers and Dask workers. torch brings its own CUDA libraries.
FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home msabert \
    && install -d -o msabert /work

USER msabert
WORKDIR /work
ENV PREFECT_SERVER_ANALYTICS_ENABLED=false DO_NOT_TRACK=1
CMD ["msabert", "--help"]
