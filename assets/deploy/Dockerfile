# Build it in a folder that holds the tarball from "npm pack": docker build -t kferry .
FROM node:26-slim
COPY kferry-*.tgz /tmp/
RUN npm install --global /tmp/kferry-*.tgz && npm cache clean --force
USER 1000
ENTRYPOINT ["kferry"]
