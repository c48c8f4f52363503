# Three images: `azurite`, `layout` for conversion workers that use Docling's models, and last, the default, `docsaga`.

FROM node:22.19.0-alpine AS azurite
RUN npm install --global --ignore-scripts azurite@3.35.0 && npm cache clean --force && install -d -o node /data
USER node
WORKDIR /data


FROM python:3.11.13-slim-bookworm AS base
# The languages that OCR reads besides English, by Tesseract's codes.
ARG OCR_LANGUAGES="rus ukr"
RUN apt-get update \
    && apt-get install --yes --no-install-recommends rclone tesseract-ocr \
        $(for language in $OCR_LANGUAGES; do echo "tesseract-ocr-$language" | tr _ -; done) \
    && rm -r /var/lib/apt/lists/*
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home docsaga && install -d -o docsaga -g docsaga /var/lib/docsaga/working /models
ENV PATH=/opt/docsaga/bin:$PATH DOCSAGA_HOME=/home/docsaga/.docsaga
WORKDIR /home/docsaga
ENTRYPOINT ["docsaga"]
CMD ["--help"]


FROM python:3.11.13-slim-bookworm AS build
# A package index to use instead of the usual one.
ARG PIP_INDEX_URL
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_CONSTRAINT=/source/requirements.lock VIRTUAL_ENV=/opt/docsaga
RUN pip install --no-cache-dir uv==0.14.0 && uv venv /opt/docsaga
COPY . /source
RUN uv pip install ${PIP_INDEX_URL:+--default-index "$PIP_INDEX_URL"} /source


FROM build AS build-layout
ARG PIP_INDEX_URL
# Which build to take from PyTorch's own index: `cpu`, or one for a GPU, such as `cu132`.
ARG TORCH_BACKEND=cpu
# `--torch-backend` goes past any other index, so with one, PyTorch is the build that it serves.
RUN if [ -n "$PIP_INDEX_URL" ]; then set -- --default-index "$PIP_INDEX_URL"; \
    else set -- --torch-backend "$TORCH_BACKEND"; fi \
    && uv pip install "$@" "/source[layout]"


FROM base AS layout
COPY --from=build-layout /opt/docsaga /opt/docsaga
ENV HF_HOME=/models
USER 10001


FROM base AS docsaga
COPY --from=build /opt/docsaga /opt/docsaga
USER 10001
