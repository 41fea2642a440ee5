import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { abortable } from '../model/abort.ts';
import { cached } from './cache.ts';
import { SandboxCluster } from './cluster.ts';
import type { Preparation } from './jars.ts';
import { javaVersion, jdkTool, QUICK_START_FLAGS, runTool } from './java.ts';
import { Jvm } from './jvm.ts';
import { Ports } from './ports.ts';
import { Workspace } from './workspace.ts';

/**
 * A class-data-sharing archive: Kafka's classes parsed, verified and linked ahead of time, which is most of a boot.
 * Undefined on a JVM that cannot make one.
 */
export async function classArchive(version: string, javaArguments: string[], { signal, onProgress }: Preparation) {
  const entry = { name: `classes-${version}`, key: [await javaVersion(), ...javaArguments], signal };
  const folder = await cached(entry, async (draft) => {
    onProgress?.(`Preparing Kafka ${version} for quick starts. This happens once.`);
    const list = join(draft, 'classes.txt');
    await rehearse(version, [...QUICK_START_FLAGS, `-XX:DumpLoadedClassList=${list}`, ...javaArguments], signal);
    const files = [`-XX:SharedClassListFile=${list}`, `-XX:SharedArchiveFile=${join(draft, 'classes.jsa')}`];
    const dump = ['-Xshare:dump', '-Xlog:disable', ...files, ...javaArguments];
    await runTool(jdkTool('java'), dump, { signal }).catch(() => signal?.throwIfAborted());
  });
  const archive = join(folder, 'classes.jsa');
  return existsSync(archive) ? archive : undefined;
}

/** Boots a small cluster and uses it. */
async function rehearse(version: string, flags: string[], signal?: AbortSignal): Promise<void> {
  await using workspace = new Workspace();
  using ports = new Ports();
  const sharedLogFile = join(workspace.folder, 'kafka.log');
  const jvm = new Jvm(workspace, flags, sharedLogFile);
  const grounds = {
    version,
    workspace,
    ports,
    sharedLogFile,
    fullSpeed: false,
    sharedJvm: () => jvm,
    ownJvm: () => jvm,
  };
  const cluster = new SandboxCluster({ name: 'rehearsal', brokers: 2 }, grounds);
  await abortable(cluster.boot(), signal);
  await abortable(jvm.order(['rehearse', cluster.bootstrap], `A trial of Kafka ${version}`), signal);
}
