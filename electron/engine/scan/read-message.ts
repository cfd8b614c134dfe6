import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { ScanContext } from './context.ts';
import { findMessage } from './cursors.ts';
import { parsePlace } from './place.ts';
import { resolveScope } from './plan.ts';

export async function readMessage(
  scanContext: ScanContext,
  input: ParsedInputOf<'messages.get'>,
  signal: AbortSignal,
): Promise<Message> {
  const scanScope = await resolveScope(scanContext, input.topic, input, signal);
  const place = parsePlace(input.position, scanScope.topic);
  if (place.kind !== 'message') throw new WeirError('INVALID_INPUT', `"${input.position}" names no single message.`);
  const { message } = (await findMessage(scanContext, scanScope, place, signal)).hit;
  if (input.publishedAt === undefined || input.publishedAt === message.publishedAt) return message;
  throw new WeirError('MESSAGE_NOT_FOUND', `Another message is at ${message.position} now.`, {
    hint: `${message.topic} is new, or its log was truncated, since this one was listed.`,
  });
}
