import { Option } from '@commander-js/extra-typings';
import type { FlowProgress } from '../../mirror/progress.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { flowsFromFlags, regionOption, startOption, withMirrorFlags } from '../mirror-flags.ts';
import { allowHostOption, listenOption } from '../status/listen-flags.ts';
import { wholeNumber } from '../whole-number.ts';

const MOST_WORKERS = 12;

const parseWorkers = wholeNumber(`Give a number from 1 to ${MOST_WORKERS}.`, { least: 1, most: MOST_WORKERS });

const mirror: CommandDefinition = (command, cli) =>
  withMirrorFlags(command)
    .addOption(new Option('--until-caught-up', 'copy what the source holds now, then exit'))
    .addOption(startOption())
    .addOption(regionOption('where this process runs; only flows whose target is there are run'))
    .addOption(
      new Option('--workers <count>', 'how many cores to use').argParser(parseWorkers).default(1).env('KFERRY_WORKERS'),
    )
    .addOption(listenOption('serve /metrics, /healthz and the dashboard there'))
    .addOption(allowHostOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        "kferry mirror --from kafka-a:9092 --to kafka-b:9092 --topics 'orders.*'",
        'kferry mirror --from kafka-a:9092 --to kafka-b:9092 --topics payments --groups billing --until-caught-up',
        'kferry mirror --config kferry.yaml --region eu --workers 4 --listen 127.0.0.1:9464',
      ),
    )
    .action(async (flags) => {
      const [chosen, { runWorkers }, { progressView, showResult }, log] = await Promise.all([
        flowsFromFlags(flags),
        import('../mirror/workers.ts'),
        import('../mirror/view.ts'),
        cli.log(),
      ]);
      const serving = { ...chosen, ...flags.listen, allowHosts: flags.allowHost, log };
      await using served = flags.listen && (await (await import('../../server/serve.ts')).serveWorker(serving));
      if (served) log.info(`Serving the dashboard, /metrics and /healthz at ${served.url}`);
      const view = await progressView(cli.terminal, log);
      const onProgress = (flows: FlowProgress[]) => {
        view.show(flows);
        served?.observe(flows);
      };
      const result = await runWorkers(flags, { ...chosen, log, signal: cli.signal, onProgress }).finally(view.clear);
      if (!flags.untilCaughtUp) return;
      if (!result.finished) cli.signal.throwIfAborted();
      showResult(cli.terminal, result, flags.output);
      if (result.stopped.length > 0) cli.endAs('failed');
    });

export default mirror;
