/**
 * The room on each log dir. Moves may run in any order, so a disk stays under its limit throughout only if what it
 * holds now, plus all that arrives, fits: replicas that leave earn no credit.
 */
import type { Fleet } from './fleet.ts';
import type { Partition } from './snapshot.ts';

export interface Disk {
  path: string;
  isOpen: boolean;
  totalBytes: number | undefined;
  /** How much may still arrive. */
  roomBytes: number;
  /** The replicas that end up here, and their size. */
  replicas: number;
  heldBytes: number;
}

export class Disks {
  readonly byBroker: Disk[][];
  readonly limit: number;

  constructor(fleet: Fleet, partitions: Partition[], limit: number) {
    this.limit = limit;
    this.byBroker = fleet.brokers.map(({ dirs = [] }) =>
      dirs.map(({ path, state, totalBytes }) => {
        return { path, isOpen: !state, totalBytes, roomBytes: Infinity, replicas: 0, heldBytes: 0 };
      }),
    );
    if (this.byBroker.every((disks) => disks.length === 0)) return;

    const arriving = new Map<Disk, number>();
    for (const { replicas, dirs, adding, bytes = 0 } of partitions) {
      replicas.forEach((id, position) => {
        const broker = fleet.indexOf(id);
        const disk = this.find(broker, dirs?.[position]);
        hold(disk, bytes, 1);
        if (!adding?.includes(id)) return;
        for (const target of disk ? [disk] : this.byBroker[broker]!)
          arriving.set(target, (arriving.get(target) ?? 0) + bytes);
      });
    }
    this.byBroker.forEach((disks, broker) => {
      disks.forEach((disk, i) => {
        const usedBytes = fleet.brokers[broker]!.dirs?.[i]?.usedBytes ?? disk.heldBytes;
        if (disk.totalBytes) disk.roomBytes = disk.totalBytes * limit - usedBytes - (arriving.get(disk) ?? 0);
      });
    });
  }

  find(broker: number, path: string | undefined): Disk | undefined {
    const disks = this.byBroker[broker]!;
    return disks.length === 1 ? disks[0] : disks.find((disk) => disk.path === path);
  }

  hasRoom(broker: number, bytes: number): boolean {
    const disks = this.byBroker[broker]!;
    for (const disk of disks) if (disk.isOpen && disk.roomBytes >= bytes) return true;
    return disks.length === 0;
  }

  /** The emptiest disk with room. Empty replicas go by number, or they would all land on one. */
  pick(broker: number, bytes: number): Disk | undefined {
    const fullness = (disk: Disk) => (bytes > 0 ? disk.heldBytes + bytes : disk.replicas + 1) / (disk.totalBytes || 1);
    let best: Disk | undefined;
    for (const disk of this.byBroker[broker]!) {
      if (disk.isOpen && disk.roomBytes >= bytes && (!best || fullness(disk) < fullness(best))) best = disk;
    }
    return best;
  }
}

/** Counts a replica in or out. */
export function hold(disk: Disk | undefined, bytes: number, change: 1 | -1): void {
  if (!disk) return;
  disk.replicas += change;
  disk.heldBytes += change * bytes;
}
