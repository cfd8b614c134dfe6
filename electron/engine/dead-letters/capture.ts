import { requiredOfCluster } from '../connections/capabilities.ts';
import type { Planner } from '../writes/planner.ts';

export const planCapture: Planner<'queues.capture'> = async (input, { connections, signal }) => {
  const connection = await connections.open(input.connection);
  const letterCapture = await requiredOfCluster(connection.adapter, 'letterCapture', signal);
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
      await prepared.apply(job.signal, job.permit);
      return { note: `${name} captures dead letters from now on.` };
    },
  };
};
