import { WeirError } from '../../../shared/model/errors.ts';
import type { Planner } from '../writes/planner.ts';

export const planCapture: Planner<'queues.capture'> = async (input, { connections, signal }) => {
  const connection = await connections.open(input.connection);
  const { letterCapture } = connection.adapter;
  if (!letterCapture) throw new WeirError('UNSUPPORTED', 'This broker sends no notices of failed messages to capture.');
  const prepared = await letterCapture.prepare(input.queue, signal);
  const { name, facts, warnings } = prepared;
  return {
    connection,
    topic: name,
    title: `Capture dead letters in ${name}`,
    facts,
    detail: null,
    warnings,
    preconditions: [
      {
        text: 'Nothing else has begun to capture them.',
        holds: async (checking) => (await letterCapture.state(checking)).gap !== null,
      },
    ],
    async apply(job) {
      await prepared.apply(job.signal);
      return { note: `${name} captures dead letters from now on.` };
    },
  };
};
