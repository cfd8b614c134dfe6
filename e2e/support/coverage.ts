import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Coverage, Hole } from '../../shared/model/coverage.ts';
import type { Message } from '../../shared/model/message.ts';
import type { Outcome } from './cli.ts';
import { connection } from './engine.ts';

/** `meanwhile` runs once the first messages have come, and holds the read up until it is done. */
export async function readCovered(
  api: EngineClient,
  topic: string,
  input: Partial<InputOf<'messages.read'>> = {},
  meanwhile?: () => Promise<unknown>,
): Promise<{ messages: Message[]; coverage: Coverage }> {
  const messages: Message[] = [];
  let coverage: Coverage | undefined;
  for await (const update of api.stream('messages.read', { connection, topics: [topic], ...input })) {
    if (messages.length === 0 && update.messages.length > 0) await meanwhile?.();
    messages.push(...update.messages);
    ({ coverage } = update.progress);
  }
  return { messages, coverage: coverage! };
}

/** The holes that a command with --json warned of. */
export function holesOf({ notices }: Outcome): Hole[] {
  return notices().flatMap(({ warning }) => (warning?.holes as Hole[] | undefined) ?? []);
}
