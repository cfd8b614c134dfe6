import { asSentence, hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Message, MessageRow } from '../../../shared/model/message.ts';
import { offsetAfter, parsePosition } from '../../../shared/model/offset.ts';
import { keyHead } from '../keys/one-key.ts';
import { resolveHeadScope } from '../keys/head-scope.ts';
import { RangeReader } from '../scan/range-reader.ts';
import { failed, passed, withCoverage } from './verdict.ts';
import type { CheckContext, CheckRunner, CheckVerdict } from './verdict.ts';

/** Where the broker keeps only heads, the one that was found can be replaced before it is read again. */
const ATTEMPTS = 3;

type ExpressionResult = { holds: boolean; problem: string | undefined } | undefined;

/** Reads the head again through a filter, so that the expression runs in a worker as any other does. */
async function testExpression(
  scanContext: CheckContext,
  head: Message,
  key: string,
  where: string,
  signal: AbortSignal,
): Promise<ExpressionResult> {
  const { topic, layout } = await resolveHeadScope(scanContext, head.topic, key, signal);
  const part = layout.parts.find(({ id }) => id === head.part);
  const from = parsePosition(head.position)?.offset;
  if (!part || from === undefined) return undefined;
  const reader = new RangeReader(scanContext, { criteria: { where }, shape: 'row' }, { expected: 1 });
  const runs = await Array.fromAsync(reader.forward({ topic, part, from, to: offsetAfter(from) }, signal));
  if (runs.every(({ scanned }) => scanned === 0)) return undefined;
  const isHead = ({ position }: MessageRow): boolean => position === head.position;
  const problem = runs.flatMap(({ problems }) => problems).find(isHead);
  return {
    holds: runs.some(({ hits }) => hits.some(({ message }) => isHead(message))),
    problem: problem?.decodeError ?? problem?.filterError,
  };
}

function verdictOn(subject: string, expect: string, { holds, problem }: NonNullable<ExpressionResult>): CheckVerdict {
  if (holds) return passed(`${subject} meets ${expect.trim()}.`);
  if (problem === undefined) return failed(`${subject} does not meet ${expect.trim()}.`);
  return failed(`${subject} could not be tested: ${asSentence(problem)}`);
}

export const checkHead: CheckRunner<'head'> = async (scanContext, { topic, key, expect }, signal) => {
  const input = { connection: scanContext.connection.profile.name, topic, key, quick: false };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const head = await keyHead(scanContext, input, signal).catch((error: unknown) => {
      if (hasCode(error, 'HEAD_NOT_FOUND')) return error;
      throw error;
    });
    if (head instanceof WeirError) return failed(head.message);
    const subject = `The head of ${JSON.stringify(key)} (${head.position}, published ${head.publishedAt ?? 'without a time'})`;
    if (expect === undefined) return withCoverage(passed(`${subject} exists.`), head.coverage);
    const result = await testExpression(scanContext, head, key, expect, signal);
    if (!result) continue;
    return withCoverage(verdictOn(subject, expect, result), head.coverage);
  }
  throw new WeirError('MESSAGE_NOT_FOUND', 'The head was replaced each time before it could be tested.');
};
