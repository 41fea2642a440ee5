import type { Api } from './api.ts';
import type { Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import type { Broker } from './metadata.ts';
import { WireReader, WireWriter } from './wire.ts';

export interface RegisteredBroker extends Broker {
  /** Registered with the controller, but not running. */
  fenced: boolean;
}

export interface DescribeClusterResponse {
  throttleTimeMs: number;
  errorCode: number;
  errorMessage: string;
  brokers: RegisteredBroker[];
}

const FIRST_VERSION_WITH_FENCED = 2;
const BROKER_ENDPOINTS = 1;

/** The library lacks version 2, the first to list fenced brokers (KIP-1073). */
const describeClusterApi: Api<undefined, DescribeClusterResponse> = {
  name: 'DescribeCluster',
  key: 60,
  versions: [FIRST_VERSION_WITH_FENCED, 0],

  encode(_, version) {
    const [withRights, withFenced] = [0, 1];
    const out = new WireWriter().int8(withRights);
    if (version >= FIRST_VERSION_WITH_FENCED) out.int8(BROKER_ENDPOINTS).int8(withFenced);
    return out.noTags().finish();
  },

  decode(body, version) {
    const reader = new WireReader(body);
    const head = { throttleTimeMs: reader.int32(), errorCode: reader.int16(), errorMessage: reader.string() };
    const [endpointTypeBytes, controllerIdBytes] = [version >= FIRST_VERSION_WITH_FENCED ? 1 : 0, 4];
    reader.skip(endpointTypeBytes);
    reader.skip(reader.length() + controllerIdBytes);
    const brokers: RegisteredBroker[] = [];
    for (let count = reader.length(); count > 0; count--) {
      const broker = { id: reader.int32(), host: reader.string(), port: reader.int32() };
      const rack = reader.string() || undefined;
      brokers.push({ ...broker, rack, fenced: version >= FIRST_VERSION_WITH_FENCED && reader.boolean() });
      reader.tags();
    }
    return { ...head, brokers };
  },
};

/** The live brokers and, from Kafka 4.0, the fenced ones. */
export async function registeredBrokers(cluster: Cluster, signal?: AbortSignal): Promise<RegisteredBroker[]> {
  const { errorCode, errorMessage, brokers } = await cluster.ask(describeClusterApi, undefined, { signal });
  throwOnError(errorCode, `list the brokers of cluster ${cluster.name}`, errorMessage);
  return brokers;
}
