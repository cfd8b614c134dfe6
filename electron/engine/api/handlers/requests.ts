import type { ReplyResult } from '../../../../shared/model/request.ts';
import { requiredOfCluster } from '../../connections/capabilities.ts';
import { counted } from '../../text/words.ts';
import { fromBytes } from '../../produce/outgoing.ts';
import { toBytes } from '../../scan/filter/present.ts';
import { gated } from './gate.ts';
import type { Planner } from '../../writes/planner.ts';
import type { Handlers } from './types.ts';

const planRequest: Planner<'request.send'> = async (input, { connections, signal }) => {
  const { subject, timeoutMs } = input;
  const connection = await connections.open(input.connection);
  const requests = await requiredOfCluster(connection.adapter, 'requests', signal);
  const question = {
    subject,
    value: fromBytes(input.value ?? null) ?? Buffer.alloc(0),
    headers: input.headers.map(([name, value]): [string, Buffer | null] => [name, fromBytes(value)]),
  };
  const { warnings, commandsServer } = await requests.prepare(question, signal);
  const resource = { kind: 'subject', name: subject, instance: null } as const;
  return {
    connection,
    topic: subject,
    title: `Send a request to ${subject}`,
    facts: [
      ['Body', counted(question.value.length, 'byte')],
      ['Headers', input.headers.map(([name]) => name).join(', ') || 'none'],
      ['Waits for', `the first reply, at most ${(timeoutMs / 1000).toLocaleString('en')} s`],
    ],
    detail: null,
    warnings,
    confirm: commandsServer ? subject : undefined,
    resources: [{ ...resource, lease: 'shared' }],
    preconditions: [
      {
        resource,
        fact: 'warnings',
        expected: warnings,
        text: 'The same streams would store it.',
        observe: async (now) => (await requests.prepare(question, now)).warnings,
      },
    ],
    auditInput: {
      connection: input.connection,
      subject,
      timeoutMs,
      valueBytes: question.value.length,
      headerNames: input.headers.map(([name]) => name),
    },
    async apply(job) {
      const sentAt = performance.now();
      const { value, headers } = await requests.send(question, timeoutMs, job.signal, job.permit);
      const milliseconds = Math.round((performance.now() - sentAt) * 10) / 10;
      const result: ReplyResult = {
        item: 'reply',
        outcome: 'done',
        reply: { value: toBytes(value), headers: headers.map(([name, own]) => [name, toBytes(own)]), milliseconds },
      };
      await job.report([result]);
      const note = `Got a reply of ${counted(value.length, 'byte')} after ${milliseconds} ms.`;
      return { note, result: { replyBytes: value.length, milliseconds } };
    },
  };
};

export const requestHandlers = {
  ...gated('request.send', planRequest),
} satisfies Partial<Handlers>;
