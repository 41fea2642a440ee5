export const DEFAULT_VERSION = '4.3.2';

/** Broker settings, by Kafka's names. */
export type Properties = Record<string, string | number | boolean>;

/** A listener beside PLAINTEXT, which every broker has and which brokers use among themselves. */
export interface ListenerOptions {
  name: string;
  /** Default PLAINTEXT. */
  protocol?: 'PLAINTEXT' | 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL';
  /** The name that clients are told, such as `localhost` to match a certificate. Default 127.0.0.1. */
  host?: string;
  /** Gives the port that clients are told in place of the broker's own, such as that of a proxy. */
  advertise?: (port: number, brokerId: number) => number | Promise<number>;
}

export interface ClusterOptions {
  name: string;
  /** Default 1. Ids count from 1. */
  brokers?: number;
  /** A count, for racks `a`, `b`, … or their names. Brokers take them in turn. Default none. */
  racks?: number | string[];
  /** Default: the sandbox's. */
  version?: string;
  /** Log directories of each broker. Default 1. */
  logDirs?: number;
  /** Nodes with a JVM of their own, which can be killed and frozen: all brokers, or the listed node ids. */
  killable?: boolean | number[];
  /** Dedicated controllers, with ids from 1001. With 0, broker 1 is the controller. Default 0, or 1 if killable. */
  controllers?: number;
  properties?: Properties;
  listeners?: ListenerOptions[];
}

export interface SandboxOptions {
  clusters: ClusterOptions[];
  /** Of Apache Kafka. Default: the one in KAFKA_HOME, if that is set, or else DEFAULT_VERSION. */
  version?: string;
  /** For benchmarks: the optimising compiler and Kafka's own thread counts, in place of a quick boot. */
  fullSpeed?: boolean;
  jvmFlags?: string[];
  /** Aborts the start. */
  signal?: AbortSignal;
  /** Hears of slow steps, such as a first download. */
  onProgress?: (message: string) => void;
}
