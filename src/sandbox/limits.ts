import { usageError } from '../model/errors.ts';
import type { ClusterOptions } from './options.ts';

const MOST_BROKERS = 100;
const MOST_RACKS = 26;
/** Changing these would put a broker on the network, or its data where nothing removes it. */
const OWN_SETTINGS = ['node.id', 'process.roles', 'listeners', 'log.dir', 'log.dirs', 'metadata.log.dir'];

function reject(message: string, remedy: string): never {
  throw usageError({ code: 'SANDBOX_BAD_OPTIONS', message, remedy });
}

function checkCount(count: number, what: string, least: number, most: number): void {
  if (Number.isInteger(count) && count >= least && count <= most) return;
  reject(`A sandbox cannot have ${count} ${what}.`, `Give a whole number from ${least} to ${most}.`);
}

export function checkClusters(clusters: ClusterOptions[]): void {
  const names = new Set<string>();
  for (const { name, brokers = 1, racks = 0, logDirs = 1, controllers = 0, properties = {} } of clusters) {
    if (!/^[a-z][\w-]{0,62}$/i.test(name)) {
      reject(`"${name}" is not a cluster name.`, 'Start with a letter, and go on with letters, digits, "-" and "_".');
    }
    // Each has a folder, and some file systems ignore case.
    if (names.has(name.toLowerCase())) reject(`Two clusters are named "${name}".`, 'Give each its own name.');
    names.add(name.toLowerCase());
    checkCount(brokers, 'brokers in a cluster', 1, MOST_BROKERS);
    checkCount(typeof racks === 'number' ? racks : racks.length, 'racks', 0, MOST_RACKS);
    checkCount(logDirs, 'log directories on a broker', 1, 16);
    checkCount(controllers, 'controllers in a cluster', 0, 5);
    const taken = OWN_SETTINGS.find((setting) => setting in properties);
    if (taken) reject(`The sandbox chooses "${taken}" itself.`, 'Leave that setting out.');
  }
  const total = clusters.reduce((sum, { brokers = 1 }) => sum + brokers, 0);
  checkCount(total, 'brokers in all', 1, MOST_BROKERS);
}
