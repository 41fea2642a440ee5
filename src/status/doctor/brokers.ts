import { TLSSocket } from 'node:tls';
import { type Address, formatAddress } from '../../kafka/address.ts';
import { registeredBrokers } from '../../kafka/brokers.ts';
import type { Channel } from '../../kafka/channel.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { Connection } from '../../kafka/connection.ts';
import { fetchApi } from '../../kafka/fetch.ts';
import { metadataApi } from '../../kafka/metadata.ts';
import { describeProducersApi, listOffsetsApi } from '../../kafka/offsets.ts';
import { produceApi } from '../../kafka/produce.ts';
import { createTopicsApi } from '../../kafka/topics.ts';
import { abortable } from '../../model/abort.ts';
import { KferryError } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import { judgeExpiry } from './connection.ts';
import { type Finding, findingsOf, some } from './finding.ts';

const { ok, warning, problem } = findingsOf('brokers');
const PINGS = 5;
const PING_TIMEOUT_MS = 4000;
const NEEDED_APIS = [fetchApi, produceApi, listOffsetsApi, describeProducersApi, createTopicsApi];

/** Brokers do not tell their release, but each of these brought a new version of a request. Newest first. */
const RELEASES: [release: string, key: number, version: number][] = [
  ['4.1', produceApi.key, 13],
  ['4.0', produceApi.key, 12],
  ['3.9', fetchApi.key, 17],
  ['3.8', produceApi.key, 11],
  ['3.7', produceApi.key, 10],
  ['3.5', fetchApi.key, 15],
];

export interface Reached {
  id: number;
  /** The quickest of a few small requests. */
  roundTripMs: number;
  release: string;
}

/** Dials every advertised broker and every bootstrap address, since a client needs them all sooner or later. */
export async function checkBrokers(
  cluster: Cluster,
  bootstrap: readonly Address[],
  signal?: AbortSignal,
): Promise<{ findings: Finding[]; reached: Reached[] }> {
  const findings: Finding[] = [];
  const advertised = new Set(cluster.brokers.map(formatAddress));
  const visits = cluster.brokers.map(async ({ id, ...address }) => {
    const seen = await visit(cluster, address, signal);
    if (!(seen instanceof KferryError)) return [{ id, ...seen }];
    const fix = `${seen.remedy} Its advertised.listeners must name an address that works from this machine.`;
    findings.push(problem(`Broker ${id}: ${seen.message}`, fix));
    return [];
  });
  const spares = bootstrap
    .filter((address) => !advertised.has(formatAddress(address)))
    .map(async (address) => {
      const seen = await visit(cluster, address, signal);
      if (!(seen instanceof KferryError)) return;
      const report = seen.code === 'WRONG_CLUSTER' ? problem : warning;
      findings.push(report(`A bootstrap address: ${seen.message}`, seen.remedy));
    });
  const [found, registered] = await Promise.all([Promise.all(visits), registeredBrokers(cluster, signal), ...spares]);
  const reached = found.flat();
  const fenced = registered.filter((broker) => broker.fenced).map(({ id }) => id);
  if (fenced.length > 0) {
    findings.push(warning(`Not running: ${some('broker', fenced)}.`, 'Start it, or swap it with "kferry replace".'));
  }
  const soonestMs = Math.min(...reached.map(({ certificateEndsAtMs }) => certificateEndsAtMs));
  findings.push(...judgeExpiry("A broker's certificate", soonestMs - cluster.runtime.clock.wallMs()));
  return { findings: reached.length > 0 ? [summary(reached), ...findings] : findings, reached };
}

async function visit(cluster: Cluster, address: Address, signal?: AbortSignal) {
  const { clock } = cluster.runtime;
  const peer = formatAddress(address);
  try {
    const channel = await abortable(cluster.channel(address, 'doctor'), signal);
    let roundTripMs = Infinity;
    for (let ping = 0; ping < PINGS; ping++) {
      const sentAtMs = clock.nowMs();
      const options = { signal, lane: 'doctor', timeoutMs: PING_TIMEOUT_MS };
      const { clusterId } = await cluster.send(address, metadataApi, [[], false, false], options);
      roundTripMs = Math.min(roundTripMs, clock.nowMs() - sentAtMs);
      if (clusterId === cluster.id) continue;
      const message = `${peer} leads to another cluster, ${clusterId}.`;
      return new KferryError({ code: 'WRONG_CLUSTER', message, remedy: 'Mend the address.' });
    }
    const lacking = NEEDED_APIS.filter((api) => channel.versionOf(api) === undefined).map(({ name }) => name);
    if (lacking.length === 0)
      return { roundTripMs, release: releaseOf(channel), certificateEndsAtMs: certificateEnd(channel) };
    const message = `${peer} takes no version that kferry speaks of ${lacking.join(', ')}.`;
    return new KferryError({ code: 'UNSUPPORTED_API', message, remedy: 'kferry needs Kafka 3.3 or newer.' });
  } catch (error) {
    if (error instanceof KferryError) return error;
    throw error;
  }
}

function releaseOf(channel: Channel): string {
  const speaks = (key: number, version: number) => channel.versionOf({ key, versions: [version] }) !== undefined;
  return RELEASES.find(([, key, version]) => speaks(key, version))?.[0] ?? '3.3';
}

function certificateEnd(channel: Channel): number {
  const socket = channel instanceof Connection ? channel.socket : undefined;
  return (socket instanceof TLSSocket && Date.parse(socket.getPeerCertificate()?.valid_to ?? '')) || Infinity;
}

function summary(reached: readonly Reached[]): Finding {
  const [oldest] = reached.map(({ release }) => release).sort();
  const slowestMs = Math.max(...reached.map(({ roundTripMs }) => roundTripMs));
  const speaking = `with the protocol of Kafka ${oldest} or newer`;
  return ok(`Reached ${plural(reached.length, 'broker')} ${speaking}; round trip up to ${slowestMs.toFixed(1)} ms.`);
}
