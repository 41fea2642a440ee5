import { delimiter } from 'node:path';
import { kafkaJars, type Preparation } from './jars.ts';
import { asset, compileJar, javaVersion } from './java.ts';

/** All that `java` needs to run one version of Kafka. */
export interface KafkaRuntime {
  version: string;
  classPath: string[];
  flags: string[];
}

const LOG_FLAGS = ['defaultLogLevel=warn', 'showDateTime=true', 'dateTimeFormat=HH:mm:ss.SSS'].map(
  (setting) => `-Dorg.slf4j.simpleLogger.${setting}`,
);

/** Fetches and builds whatever the cache lacks. */
export async function kafkaRuntime(asked?: string, preparation: Preparation = {}): Promise<KafkaRuntime> {
  await javaVersion();
  const { version, jars } = await kafkaJars(asked, preparation);
  const launcher = await compileJar('launcher', [asset('Launcher.java')], jars, preparation.signal);
  return { version, classPath: [...jars, launcher], flags: LOG_FLAGS };
}

/** The arguments of `java` before the main class. */
export function javaArguments({ classPath, flags }: KafkaRuntime, moreJars: string[] = []): string[] {
  return [...flags, '-cp', [...classPath, ...moreJars].join(delimiter)];
}
