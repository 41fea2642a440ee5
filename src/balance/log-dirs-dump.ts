/** Reads what `kafka-log-dirs --describe` prints, and adds its sizes, dirs and brokers to a snapshot. */
import { z } from '../model/zod.ts';
import { partitionName } from '../model/topics.ts';
import { byteCount, namedDirs, wholeNumber } from './file-fields.ts';
import { badFile, formatVersion, parseJsonFile } from './json-file.ts';
import { ANY_DIR, type Broker, type Snapshot } from './snapshot.ts';

const logSchema = z.object({ partition: z.string(), size: byteCount, isFuture: z.boolean().optional() });
const dirSchema = z.object({ logDir: z.string(), error: z.string().nullish(), partitions: z.array(logSchema) });
const dumpSchema = z.object({
  version: formatVersion,
  brokers: z.array(z.object({ broker: wholeNumber, logDirs: z.array(dirSchema) })),
});

export function withLogDirsDump(snapshot: Snapshot, text: string, path: string): Snapshot {
  // Two lines of chatter come before the JSON. Blanking them keeps the positions in errors true.
  const json = text.replace(/^[^{]+(?=\{)/, (chatter) => chatter.replace(/[^\r\n]/g, ' '));
  const partitions = snapshot.partitions.map((partition) => ({
    ...partition,
    dirs: partition.dirs?.slice() ?? partition.replicas.map(() => ANY_DIR),
  }));
  const byName = new Map(partitions.map((partition) => [partitionName(partition), partition]));
  const brokers = new Map(snapshot.brokers.map((broker) => [broker.id, broker]));
  const sized = new Set<object>();

  for (const { broker: id, logDirs } of parseJsonFile(json, path, dumpSchema).brokers) {
    brokers.set(id, answering(brokers.get(id) ?? { id, state: 'live' }, logDirs));
    for (const { logDir, partitions: logs } of logDirs) {
      for (const { partition: name, size, isFuture } of logs) {
        const partition = byName.get(name);
        const position = partition?.replicas.indexOf(id) ?? -1;
        if (!partition || position < 0) continue;
        // A follower that is catching up is smaller than the copy that a move will make.
        partition.bytes = sized.has(partition) ? Math.max(partition.bytes ?? 0, size) : size;
        sized.add(partition);
        if (isFuture || partition.dirs[position] === ANY_DIR) partition.dirs[position] = logDir;
      }
    }
  }
  if (sized.size === 0 && partitions.length > 0) {
    throw badFile(path, 'it names no replica that the snapshot has', 'Take both files from the same cluster.');
  }
  return {
    ...snapshot,
    brokers: [...brokers.values()].sort((a, b) => a.id - b.id),
    partitions: partitions.map((partition) => ({ ...partition, dirs: namedDirs(partition.dirs) })),
  };
}

/** A broker that answered is running. */
function answering(broker: Broker, logDirs: z.infer<typeof dirSchema>[]): Broker {
  const dirs = logDirs.map(({ logDir, error }) => ({
    ...broker.dirs?.find(({ path }) => path === logDir),
    path: logDir,
    ...(error && { state: 'offline' as const }),
  }));
  return { ...broker, state: broker.state === 'cordoned' ? 'cordoned' : 'live', dirs };
}
