<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of a sandbox. kferry fills in the dependencies, and Maven copies them into the cache. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kferry</groupId>
  <artifactId>sandbox</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- dependencies -->
  </dependencies>
</project>
