import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];

/** Names come from clusters and files, so their control characters must never reach a terminal as commands. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same for text that must stay on one line, such as a table cell. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}

/** Lines on stderr that are redrawn in place. */
export interface LiveLines {
  update(text: string): void;
  clear(): void;
}

/** Results go to stdout; progress, notes and questions go to stderr. Colour appears only on a terminal. */
export class Terminal {
  readonly interactive = process.stdin.isTTY && process.stderr.isTTY;
  #live: LiveLines | undefined;

  print(text = '', style?: Style): void {
    this.#write(process.stdout, text, style);
  }

  note(text: string, style?: Style): void {
    this.#write(process.stderr, text, style);
  }

  /** Every JSON result carries the version of its shape. */
  json(result: object): void {
    this.print(JSON.stringify({ version: 1, ...result }, null, 2));
  }

  /** Columns of numbers, with or without units, are set to the right. */
  async table(header: string[], rows: (string | number)[][]): Promise<void> {
    const { table, getBorderCharacters } = await import('table');
    const cells = rows.map((row) => row.map((cell) => oneLine(String(cell))));
    const numeric = (column: number) =>
      cells.every((row) => /^[-+]?(\d[\d,.]* ?[A-Za-z%/]*)?$/.test(row[column] ?? ''));
    const text = table([header, ...cells], {
      border: getBorderCharacters('void'),
      columnDefault: { paddingLeft: 0, paddingRight: 2 },
      columns: header.map((_, column) => ({ alignment: numeric(column) ? 'right' : 'left' })),
      drawHorizontalLine: () => false,
    });
    const [heading, ...lines] = text
      .trimEnd()
      .split('\n')
      .map((line) => line.trimEnd());
    this.print(heading, 'bold');
    if (lines.length > 0) this.print(lines.join('\n'));
  }

  /** Asks a yes-or-no question. Call it only when `interactive`. */
  async confirm(question: string, signal: AbortSignal): Promise<boolean> {
    const { createInterface } = await import('node:readline/promises');
    using prompt = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
    const answer = prompt.question(`${printable(question)} [y/N] `, { signal }).catch(() => '');
    return /^y(es)?$/i.test((await Promise.race([answer, closed])).trim());
  }

  /** Undefined when stderr is not a terminal; log a line now and then instead. */
  async liveLines(): Promise<LiveLines | undefined> {
    if (!process.stderr.isTTY) return undefined;
    const draw = (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true });
    this.#live = { update: (text) => draw(printable(text)), clear: () => draw.clear() };
    return this.#live;
  }

  #write(stream: NodeJS.WriteStream, text: string, style?: Style): void {
    this.#live?.clear();
    stream.write(`${style ? styleText(style, printable(text), { stream }) : printable(text)}\n`);
  }
}
