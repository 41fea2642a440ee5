export type LogFields = Record<string, string | number | boolean | undefined>;

/** Where long-running work reports. The library prints nothing, so its default is `silentLog`. */
export interface Log {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

const ignore = () => {};

export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** A log for one part of the work, which its lines name. */
export function prefixed(log: Log, prefix: string, fields: LogFields): Log {
  const at = (level: keyof Log) => (message: string, more?: LogFields) =>
    log[level](prefix + message, { ...fields, ...more });
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
