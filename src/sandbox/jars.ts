import { readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { usageError } from '../model/errors.ts';
import { cached } from './cache.ts';
import { asset, QUICK_START_FLAGS, runTool } from './java.ts';
import { DEFAULT_VERSION, type SandboxOptions } from './options.ts';

export type Preparation = Pick<SandboxOptions, 'signal' | 'onProgress'>;

const COPY_GOAL = 'org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies';
const LOGGER = 'org.slf4j:slf4j-simple:1.7.36';

async function jarsIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).filter((name) => name.endsWith('.jar'));
  return names.sort().map((name) => join(folder, name));
}

/**
 * The jars of `GROUP:ARTIFACT:VERSION` coordinates and of all that they need.
 * Maven fetches them, so the user's mirrors and proxies apply.
 */
export async function mavenJars(name: string, coordinates: string[], { signal, onProgress }: Preparation = {}) {
  const folder = await cached({ name, key: coordinates, signal }, async (draft) => {
    onProgress?.(`Fetching ${name} with Maven. This happens once.`);
    const dependencies = coordinates.map((coordinate) => {
      const [group, artifact, version] = coordinate.split(':');
      return `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`;
    });
    const template = await readFile(asset('pom.xml'), 'utf8');
    const pom = join(draft, 'pom.xml');
    await writeFile(pom, template.replace('<!-- dependencies -->', dependencies.join('\n')));
    await runTool('mvn', ['--batch-mode', '--quiet', '--file', pom, COPY_GOAL, `-DoutputDirectory=${draft}`], {
      install:
        'Install Maven ("apt install maven" or "brew install maven"), or set KAFKA_HOME to an unpacked Kafka release.',
      remedy: 'Check that the version exists and that Maven can reach its repository (~/.m2/settings.xml).',
      env: { MAVEN_OPTS: `${QUICK_START_FLAGS[0]} ${process.env.MAVEN_OPTS ?? ''}` },
      signal,
    });
  });
  return jarsIn(folder);
}

export interface KafkaJars {
  version: string;
  jars: string[];
}

/** The broker, clients and tools: from KAFKA_HOME, unless another version is asked for, or else from Maven. */
export async function kafkaJars(asked: string | undefined, preparation: Preparation = {}): Promise<KafkaJars> {
  const installed = process.env.KAFKA_HOME ? await installedKafka(process.env.KAFKA_HOME) : undefined;
  const version = asked ?? installed?.version ?? DEFAULT_VERSION;
  checkVersion(version);
  if (installed?.version === version) return installed;
  const kafka = ['kafka_2.13', 'kafka-tools'].map((artifact) => `org.apache.kafka:${artifact}:${version}`);
  const jars = await mavenJars(`kafka-${version}`, [LOGGER, ...kafka], preparation);
  // Kafka 3 brings a second logger, which would win and, with no configuration, print nothing.
  return { version, jars: jars.filter((jar) => !basename(jar).startsWith('slf4j-reload4j')) };
}

async function installedKafka(home: string): Promise<KafkaJars> {
  const jars = await jarsIn(resolve(home, 'libs')).catch(() => []);
  const version = jars.map((jar) => /kafka_2\.\d+-(\d+\.\d+\.\d+)\.jar$/.exec(jar)?.[1]).find(Boolean);
  if (version) return { version, jars };
  throw usageError({
    code: 'SANDBOX_BAD_KAFKA_HOME',
    message: `KAFKA_HOME is ${home}, and its libs folder holds no Kafka broker.`,
    remedy: 'Point it at an unpacked Kafka release, or unset it to have Maven fetch one.',
  });
}

function checkVersion(version: string): void {
  const [, major, minor] = (/^(\d+)\.(\d+)\.\d+$/.exec(version) ?? []).map(Number);
  if (Number(major) > 3 || (major === 3 && Number(minor) >= 3)) return;
  throw usageError({
    code: 'SANDBOX_BAD_VERSION',
    message: `"${version}" is not a Kafka version that the sandbox runs.`,
    remedy: `Give a full version from 3.3.1 on, such as ${DEFAULT_VERSION}.`,
  });
}
