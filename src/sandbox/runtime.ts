import { delimiter } from 'node:path';
import { classArchive } from './archive.ts';
import { kafkaJars, type Preparation } from './jars.ts';
import { asset, compileJar, javaVersion } from './java.ts';

/** All that `java` needs to run one version of Kafka. */
export interface KafkaRuntime {
  version: string;
  classPath: string[];
  archive: string | undefined;
}

const LOG_FLAGS = ['defaultLogLevel=warn', 'showDateTime=true', 'dateTimeFormat=HH:mm:ss.SSS'].map(
  (setting) => `-Dorg.slf4j.simpleLogger.${setting}`,
);

/** Fetches and builds whatever the cache lacks. */
export async function kafkaRuntime(asked?: string, preparation: Preparation = {}): Promise<KafkaRuntime> {
  await javaVersion();
  const { version, jars } = await kafkaJars(asked, preparation);
  const sources = ['Launcher.java', 'Rehearsal.java'].map(asset);
  const classPath = [...jars, await compileJar('launcher', sources, jars, preparation.signal)];
  const plain = javaArguments({ version, classPath, archive: undefined });
  return { version, classPath, archive: await classArchive(version, plain, preparation) };
}

/** The arguments of `java` before the main class. Further jars go last, where they leave the archive valid. */
export function javaArguments({ classPath, archive }: KafkaRuntime, moreJars: string[] = []): string[] {
  const sharing = archive ? [`-XX:SharedArchiveFile=${archive}`] : [];
  return [...LOG_FLAGS, ...sharing, '-cp', [...classPath, ...moreJars].join(delimiter)];
}
