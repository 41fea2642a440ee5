import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mavenJars } from '../../src/sandbox/jars.ts';
import { jdkTool } from '../../src/sandbox/java.ts';
import { DEFAULT_VERSION, type Properties } from '../../src/sandbox/options.ts';
import { javaArguments } from '../../src/sandbox/runtime.ts';
import { propertiesText } from '../../src/sandbox/settings.ts';
import { Running } from './command.ts';

export interface MirrorMakerOptions {
  /** Bootstrap addresses. */
  from: string;
  to: string;
  topics: string;
  /** Where its properties file goes, such as the sandbox's folder. */
  folder: string;
  /** The source's alias, which also names its group and its topics. The target's is `target`. Default `source`. */
  alias?: string;
  /** Further lines of mm2.properties. */
  settings?: Properties;
  /** Further lines for the one flow, without the `source->target.` before each. */
  flow?: Properties;
  jvmFlags?: string[];
}

const ARTIFACTS = ['connect-mirror', 'connect-runtime', 'connect-json'];
const INTERNAL_TOPICS = ['checkpoints.topic', 'heartbeats.topic', 'offset-syncs.topic'];
const CONNECT_TOPICS = ['offset.storage', 'status.storage', 'config.storage'];

export function mirrorMakerJars(): Promise<string[]> {
  const coordinates = ARTIFACTS.map((artifact) => `org.apache.kafka:${artifact}:${DEFAULT_VERSION}`);
  return mavenJars(`mirror-maker-${DEFAULT_VERSION}`, ['org.slf4j:slf4j-simple:1.7.36', ...coordinates]);
}

/** Starts a real MirrorMaker 2 for one flow. It keeps topic names, and gives every topic one replica. */
export async function startMirrorMaker(options: MirrorMakerOptions): Promise<Running> {
  const { from, to, topics, folder, alias = 'source', settings, flow, jvmFlags = [] } = options;
  const flowLines = Object.entries({ enabled: true, topics, ...flow });
  const properties = {
    clusters: `${alias},target`,
    [`${alias}.bootstrap.servers`]: from,
    'target.bootstrap.servers': to,
    'plugin.discovery': 'service_load',
    'replication.policy.class': 'org.apache.kafka.connect.mirror.IdentityReplicationPolicy',
    'replication.factor': 1,
    ...Object.fromEntries([...INTERNAL_TOPICS, ...CONNECT_TOPICS].map((topic) => [`${topic}.replication.factor`, 1])),
    'offset.storage.partitions': 1,
    'status.storage.partitions': 1,
    ...Object.fromEntries(flowLines.map(([name, value]) => [`${alias}->target.${name}`, value])),
    ...settings,
  };
  const file = join(mkdtempSync(join(folder, 'mm2-')), 'mm2.properties');
  writeFileSync(file, propertiesText(properties));
  const runtime = { version: DEFAULT_VERSION, classPath: await mirrorMakerJars(), archive: undefined };
  const flags = [...javaArguments(runtime), `-Djava.io.tmpdir=${folder}`, '-XX:-UsePerfData', ...jvmFlags];
  const main = 'org.apache.kafka.connect.mirror.MirrorMaker';
  return new Running(jdkTool('java'), [...flags, main, file, '--clusters', 'target']);
}
