import type { Settings } from '../../kafka/configs.ts';
import { formatBytes, formatDuration, formatRate } from '../../model/units.ts';
import { type Finding, findingsOf, some } from './finding.ts';

const { warning } = findingsOf('settings');

/** Kafka 3.3 has only the second, and uses it for both. */
const EXPIRY_KEYS = ['producer.id.expiration.ms', 'transactional.id.expiration.ms'];
const BUFFER_KEYS = { source: 'socket.send.buffer.bytes', target: 'socket.receive.buffer.bytes' };
export const BROKER_KEYS = [...EXPIRY_KEYS, ...Object.values(BUFFER_KEYS)];

const LONGEST_EXPIRY_MS = 2 ** 31 - 1;
/** Above what a busy broker nearby takes to answer. */
const SLOW_LINK_MS = 20;
const ENOUGH_BYTES_PER_SECOND = 50 * 2 ** 20;

export interface BrokerFacts {
  id: number;
  roundTripMs: number;
  /** Empty where they could not be read. */
  settings: Settings;
}

/** The target forgets a producer once its last batch's *timestamp* is this old, so what counts is the source's retention. */
export function judgeProducerExpiry(brokers: readonly BrokerFacts[], oldestRecordMs: number): Finding[] {
  const expiries = brokers.flatMap(({ id, settings }) => {
    const key = EXPIRY_KEYS.find((each) => settings.has(each));
    const setting = settings.get(key ?? '');
    const dynamic = setting?.source === 'broker' || setting?.source === 'cluster-default';
    return setting ? [{ id, key, ms: Number(setting.value), dynamic }] : [];
  });
  const wantedMs = Math.min(oldestRecordMs, LONGEST_EXPIRY_MS);
  const weak = expiries.filter(({ ms, dynamic }) => ms < wantedMs || dynamic).sort((a, b) => a.ms - b.ms);
  const [worst] = weak;
  if (!worst) return [];
  const where = some(
    'broker',
    weak.map(({ id }) => id),
  );
  const what =
    worst.ms < wantedMs
      ? `is ${formatDuration(worst.ms)} on ${where}, and the source keeps older records. While those are copied`
      : `is set dynamically on ${where}, which does not hold while a broker starts. If old records are being copied then`;
  return [
    warning(
      `${worst.key} ${what}, a request that is delayed for seconds can land twice.`,
      `Set ${worst.key}=${LONGEST_EXPIRY_MS} (24 days) in each broker's properties file, and not dynamically.`,
    ),
  ];
}

export function judgeLink(role: 'source' | 'target', brokers: readonly BrokerFacts[]): Finding[] {
  const far = brokers.filter(({ roundTripMs }) => roundTripMs >= SLOW_LINK_MS);
  const [farthest] = far.toSorted((a, b) => b.roundTripMs - a.roundTripMs);
  if (!farthest) return [];
  const findings: Finding[] = [];
  const away = `${Math.round(farthest.roundTripMs)} ms`;
  if (role === 'target') {
    const message = `The target is ${away} from this machine, and each batch waits that long for its answer.`;
    findings.push(warning(message, 'Run the mirror beside its target: fetching bears a long link far better.'));
  }
  const key = BUFFER_KEYS[role];
  const bytes = Number(farthest.settings.get(key)?.value);
  // Linux doubles the size that it is asked for. With -1 it tunes the size itself.
  const bytesPerSecond = (2 * bytes * 1000) / farthest.roundTripMs;
  if (bytes > 0 && bytesPerSecond < ENOUGH_BYTES_PER_SECOND) {
    const cap = `holds a connection to about ${formatRate(bytesPerSecond)}`;
    const message = `${key} is ${formatBytes(bytes)} on broker ${farthest.id}, which at ${away} ${cap}.`;
    findings.push(warning(message, `Set ${key}=-1 in each broker's properties file.`));
  }
  return findings;
}
