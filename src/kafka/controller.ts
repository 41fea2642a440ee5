// Talking straight to the KRaft controllers (KIP-919), which works while no broker does.

import { KferryError } from '../model/errors.ts';
import { type Address, formatAddress } from './address.ts';
import { libraryApi } from './api.ts';
import type { Channel, Dial } from './channel.ts';
import { REQUEST_TIMEOUT_MS } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { describeClusterV1 } from './library.ts';
import { metadataApi } from './metadata.ts';

const describeControllersApi = libraryApi('DescribeCluster', describeClusterV1);

const CONTROLLER_ENDPOINTS = 2;
const MISMATCHED_ENDPOINT_TYPE = 114;

/**
 * Makes every connection lead to the active controller, since the others refuse most requests. Controllers take no
 * Metadata request, so that is answered here, with no topics and with the controllers in place of the brokers.
 */
export function toActiveController(dial: Dial): Dial {
  return async (address, signal) => {
    const first = await dial(address, signal);
    const quorum = await describeControllers(first, address).finally(() => first.close());
    const active = quorum.brokers.find(({ brokerId }) => brokerId === quorum.controllerId);
    const channel = await dial(active ? { host: active.host, port: active.port } : address, signal);
    const brokers = quorum.brokers.map(({ brokerId, ...node }) => ({ nodeId: brokerId, ...node }));
    const metadata = { ...quorum, brokers, topics: [] };
    const call = channel.call.bind(channel);
    channel.call = (api, request, timeoutMs) =>
      api.key === metadataApi.key ? Promise.resolve(metadata as never) : call(api, request, timeoutMs);
    return channel;
  };
}

async function describeControllers(channel: Channel, address: Address) {
  const response = channel.versionOf(describeControllersApi)
    ? await channel.call(describeControllersApi, [false, CONTROLLER_ENDPOINTS], REQUEST_TIMEOUT_MS)
    : undefined;
  if (!response || response.errorCode === MISMATCHED_ENDPOINT_TYPE) {
    throw new KferryError({
      code: 'NOT_A_CONTROLLER',
      message: `${formatAddress(address)} is not a controller that takes requests from tools.`,
      remedy: "Give a controller's listener, from Kafka 3.7, or give a broker with --bootstrap-server.",
    });
  }
  throwOnError(response.errorCode, 'find the active controller', response.errorMessage);
  return response;
}
