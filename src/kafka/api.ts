import type { Frame } from './frames.ts';
import { protocolErrorsCodesById, Reader, ResponseError, type Writer } from './library.ts';

/** One of Kafka's requests. Error codes stay in the response, since one partition's error must not hide the rest. */
export interface Api<Request, Response> {
  name: string;
  key: number;
  /** The versions that we speak, newest first. */
  versions: readonly number[];
  /** Which headers lack the tagged fields of KIP-482. */
  plainHeaders?: 'both' | 'response';
  /** The response points into its frame, so the frame is pooled and its reader releases it. */
  pooled?: boolean;
  /** Its answers come in bulk, and reading them in fewer, larger pieces is worth a few milliseconds. */
  unhurried?: boolean;
  encode(request: Request, version: number): Buffer[];
  decode(body: Buffer, version: number, frame: Frame): Response;
}

interface LibraryCodec<Args extends unknown[], Response> {
  api: { key: number; version: number };
  createRequest: (...args: Args) => Writer;
  parseResponse: (correlationId: number, apiKey: number, apiVersion: number, reader: Reader) => Response;
}

// The library looks up every error code as it parses, and loses the whole response to one that it does not know.
Object.setPrototypeOf(protocolErrorsCodesById, new Proxy({}, { get: () => 'UNKNOWN_SERVER_ERROR' }));

/**
 * An `Api` from one of the library's codecs. Its request is the arguments of the codec's `createRequest`.
 * @internal The library's own types do not compile, so ours must not lead to them.
 */
export function libraryApi<Args extends unknown[], Response>(
  name: string,
  { api, createRequest, parseResponse }: LibraryCodec<Args, Response>,
): Api<Args, Response> {
  return {
    name,
    key: api.key,
    versions: [api.version],
    encode: (args) => [createRequest(...args).buffer],
    decode(body) {
      try {
        return parseResponse(0, api.key, api.version, Reader.from(body));
      } catch (error) {
        if (error instanceof ResponseError) return error['response'] as Response;
        throw error;
      }
    },
  };
}

/** The library spells a UUID in hex; Kafka's tools, and so kferry, in base64url. */
export function topicIdFromUuid(uuid: string): string {
  return Buffer.from(uuid.replaceAll('-', ''), 'hex').toString('base64url');
}
