import type { Cluster } from '../../../src/kafka/cluster.ts';
import type { Cursor } from '../../../src/mirror/cursor.ts';
import type { Run } from '../../../src/mirror/runs.ts';
import { mapKey, SegmentReader } from '../../../src/mirror/offsets-topic.ts';
import { type Ends, shardOf, unpackRuns } from '../../../src/mirror/stored.ts';
import type { MapRun } from './checkers.ts';

/** A partition's whole map as it is stored. A run of length 0 voids what earlier runs say from its target offset on. */
export async function storedMap(target: Cluster, link: Ends, partition: number, cursor: Cursor): Promise<MapRun[]> {
  const sealed: Run[] = [];
  if (cursor.sealedRuns > 0) {
    await new SegmentReader(target, shardOf(link.source.id, partition)).read((map, _, segment) => {
      if (map !== mapKey(link, partition, cursor) || !segment) return;
      [...unpackRuns(segment.runs, segment.origins)].forEach((run, index) => (sealed[segment.first + index] = run));
    });
  }
  let map: MapRun[] = [];
  for (const run of [...sealed.slice(0, cursor.sealedRuns).flat(), ...cursor.runs]) {
    if (run.length > 0) map.push(run);
    else map = map.map((kept) => ({ ...kept, length: Math.min(kept.length, run.target - kept.target) }));
  }
  return map;
}
