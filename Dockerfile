# One image for flows, Prefect workers and Dask workers. torch brings its own CUDA libraries.
FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home msabert \
    && install -d -o msabert /work

USER msabert
WORKDIR /work
# The image has no C compiler, which the kernels that torch compiles for a GPU would need.
ENV PREFECT_SERVER_ANALYTICS_ENABLED=false DO_NOT_TRACK=1 TORCH_DISABLE_NATIVE_JIT=1
CMD ["msabert", "--help"]
