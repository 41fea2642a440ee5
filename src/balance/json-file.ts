/**
 * Reads JSON that a person wrote or pasted. The native parser does the work; only when something is wrong is the text
 * walked again, to say where.
 */
import { type JSONVisitor, printParseErrorCode, visit } from 'jsonc-parser';
import { z } from '../model/zod.ts';
import { type KferryError, usageError } from '../model/errors.ts';
import { positionIn } from '../model/files.ts';

/** Node's longest string is 512 MiB; a snapshot of two million partitions with every field takes about 400. */
export const LARGEST_LAYOUT_FILE = 500 * 2 ** 20;

const SYNTAX: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  CommaExpected: 'a comma is missing before this',
  ColonExpected: 'a colon is missing before this',
  PropertyNameExpected: 'a name in double quotes is expected here, and no comma may follow the last field',
  ValueExpected: 'a value is expected here, and no comma may follow the last item',
  CloseBraceExpected: 'a "}" is missing',
  CloseBracketExpected: 'a "]" is missing',
  EndOfFileExpected: 'more text follows the end of the JSON',
  InvalidCommentToken: 'JSON has no comments',
  InvalidSymbol: 'this is not JSON, where names and text take straight double quotes',
  UnexpectedEndOfString: 'a closing quote is missing',
};

export function badFile(where: string, problem: string, remedy = 'Correct the file and try again.'): KferryError {
  return usageError({ code: 'BAD_FILE', message: `${where}: ${problem}.`, remedy });
}

/** A format's version field, which is 1 when absent. */
export const formatVersion = z
  .literal(1, {
    error: ({ input }) =>
      typeof input === 'number' && input > 1
        ? `${input} is newer than this kferry can read; upgrade kferry`
        : 'must be the number 1',
  })
  .optional();

export function parseJsonFile<T>(text: string, path: string, schema: z.ZodType<T>): T {
  const result = schema.safeParse(parseSyntax(text, path), {
    error: (issue) => (issue.code === 'invalid_type' && issue.input === undefined ? 'is missing' : undefined),
  });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const field = issue?.path ?? [];
  const problem = issue?.message.replace(/^Invalid (input|option): /, '').replace(/^[A-Z]/, (c) => c.toLowerCase());
  throw badFile(positionIn(path, text, offsetOf(text, field)), `${z.core.toDotPath(field) || 'the file'}: ${problem}`);
}

function parseSyntax(text: string, path: string): unknown {
  if (text.trim() === '') throw badFile(`${path}:1:1`, 'the file is empty', 'Check that it is the right file.');
  try {
    return JSON.parse(text);
  } catch {
    refuseGenerateOutput(text, path);
    let first: { offset: number; problem: string } | undefined;
    walk(text, {
      onError(error, offset) {
        first ??= { offset, problem: SYNTAX[printParseErrorCode(error)] ?? 'this is not valid JSON' };
      },
    });
    throw badFile(positionIn(path, text, first?.offset ?? 0), first?.problem ?? 'this is not valid JSON');
  }
}

function refuseGenerateOutput(text: string, path: string): void {
  const current = text.indexOf('Current partition replica assignment');
  const proposed = text.indexOf('Proposed partition reassignment configuration');
  if (current < 0 && proposed < 0) return;
  const where = positionIn(path, text, current < 0 ? proposed : current);
  if (current < 0 || proposed < 0) {
    throw badFile(where, 'this heading from kafka-reassign-partitions is not JSON', 'Keep only the line of JSON.');
  }
  throw badFile(
    where,
    'this is the whole output of --generate, which holds two plans: the current assignment and the proposed one',
    'Keep only the line of JSON under "Proposed" to make the change, or the one under "Current" to roll it back.',
  );
}

/** Where the field's value starts or, for a missing field, the object that lacks it. */
function offsetOf(text: string, field: readonly PropertyKey[]): number {
  let found = 0;
  const enter = (offset: number, here: PropertyKey[]) => {
    const onTheWay = here.every((key, depth) => key === field[depth]);
    if (onTheWay) found = offset;
    return onTheWay;
  };
  walk(text, {
    onObjectBegin: (offset, _length, _line, _column, here) => enter(offset, here()),
    onArrayBegin: (offset, _length, _line, _column, here) => enter(offset, here()),
    // The walker notices the end of a skipped value only if it has these to call.
    onObjectEnd: () => {},
    onArrayEnd: () => {},
    onLiteralValue: (_value, offset, _length, _line, _column, here) => void enter(offset, here()),
  });
  return found;
}

function walk(text: string, visitor: JSONVisitor): void {
  try {
    visit(text, visitor, { disallowComments: true });
  } catch (error) {
    // The walker recurses, so absurd nesting ends it early, and the position found so far has to do.
    if (!(error instanceof RangeError)) throw error;
  }
}
