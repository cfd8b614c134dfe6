import type { ResourceRef } from '../../../shared/model/change.ts';
import { hasCode } from '../../../shared/model/errors.ts';
import { requiredOfCluster } from '../connections/capabilities.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack } from '../writes/topic-facts.ts';

export const planCapture: Planner<'queues.capture'> = async (input, { connections, signal }) => {
  const connection = await connections.open(input.connection);
  const letterCapture = await requiredOfCluster(connection.adapter, 'letterCapture', signal);
  const prepared = await letterCapture.prepare(input.queue, signal);
  const { name, facts, warnings } = prepared;
  const resource: ResourceRef = { kind: 'topic', name, instance: null };
  const gapNow = async (asking: AbortSignal): Promise<string | null> => (await letterCapture.state(asking)).gap;
  const isTaken = (asking: AbortSignal): Promise<boolean> =>
    letterCapture.prepare(name, asking).then(
      () => false,
      (error: unknown) => hasCode(error, 'ALREADY_EXISTS') || Promise.reject(error),
    );
  return {
    connection,
    topic: name,
    title: `Capture dead letters in ${name}`,
    facts,
    detail: null,
    warnings,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'exists', before: false, after: true }],
    preconditions: [
      {
        resource,
        fact: 'gap',
        expected: await gapNow(signal),
        text: 'Nothing else has begun or ceased to capture them.',
        observe: gapNow,
      },
      {
        resource,
        fact: 'exists',
        expected: false,
        text: `No ${connection.vocabulary.topic} has this name.`,
        observe: isTaken,
      },
    ],
    async apply(job) {
      await answered(prepared.apply(job.signal, job.permit));
      const captured = { note: `${name} captures dead letters from now on.` };
      return readBack(captured, async () =>
        (await gapNow(job.signal)) === null ? captured : 'some letters are still not captured',
      );
    },
  };
};
