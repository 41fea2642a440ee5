import { jdkTool, QUICK_START_FLAGS } from '../../src/sandbox/java.ts';
import { javaArguments, kafkaRuntime } from '../../src/sandbox/runtime.ts';
import { type Result, Running, type RunOptions } from './command.ts';

/** The main classes behind Kafka's scripts, as of 4.x. */
const SCRIPTS = new Map([
  ['topics', 'org.apache.kafka.tools.TopicCommand'],
  ['reassign-partitions', 'org.apache.kafka.tools.reassign.ReassignPartitionsCommand'],
  ['leader-election', 'org.apache.kafka.tools.LeaderElectionCommand'],
  ['log-dirs', 'org.apache.kafka.tools.LogDirsCommand'],
  ['consumer-groups', 'org.apache.kafka.tools.consumer.group.ConsumerGroupCommand'],
  ['dump-log', 'org.apache.kafka.tools.DumpLogSegments'],
]);

export interface ToolOptions extends RunOptions {
  version?: string;
  /** Start the JVM as Kafka's scripts do, without our shortcuts. For timing it. */
  asShipped?: boolean;
}

/** Runs one of Kafka's scripts, named without `kafka-` and `.sh`, or any main class, in a JVM of its own. */
export async function kafkaTool(tool: string, args: string[], options: ToolOptions = {}): Promise<Result> {
  const runtime = await kafkaRuntime(options.version);
  const flags = options.asShipped
    ? ['-Xmx256M', '-XX:+UseG1GC', ...javaArguments({ ...runtime, archive: undefined })]
    : [...QUICK_START_FLAGS, ...javaArguments(runtime)];
  const words = [...flags, SCRIPTS.get(tool) ?? tool, ...args];
  return new Running(jdkTool('java'), words, { timeoutMs: 120_000, ...options }).result;
}
