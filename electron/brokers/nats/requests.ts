import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { sizeObjection } from '../publish.ts';
import type { RequestReply } from '../requests.ts';
import type { Client } from './client/client.ts';
import { listStreams } from './client/listing.ts';
import { encodeHeaders, headerObjection, parseHeaders } from './wire/headers.ts';
import { subjectObjection } from './wire/subjects.ts';

const SERVERS_OWN = /^\$(?:JS|SYS)\./;

export function natsRequests(client: Client): RequestReply {
  return {
    async prepare({ subject, headers, value }, signal) {
      const connection = await client.connection(signal);
      const objection = subjectObjection(subject) ?? headerObjection(headers);
      if (objection) throw new WeirError('INVALID_INPUT', objection);
      const warnings = await listStreams(client, subject, signal).then(
        (streams) =>
          streams.map(
            (name) => `The stream ${name} will store this request, and the reply may be its acknowledgement.`,
          ),
        (error: unknown) =>
          hasCode(error, 'BROKER_UNAVAILABLE', 'UNSUPPORTED')
            ? []
            : ['Weir could not tell whether a stream would store this request.'],
      );
      // The listing was answered, so the server has told its limit for this user.
      const tooLarge = sizeObjection(encodeHeaders(headers).length + value.length, connection.maxPayload);
      if (tooLarge) throw new WeirError('INVALID_INPUT', tooLarge);
      const commandsServer = SERVERS_OWN.test(subject) || subject.startsWith(`${client.apiPrefix}.`);
      if (commandsServer) warnings.push('The server itself obeys this subject, and may change or delete data.');
      return { warnings, commandsServer };
    },

    async send({ subject, headers, value: body }, timeoutMs, signal) {
      const connection = await client.connection(signal);
      try {
        const reply = await connection.request({ subject, headers: encodeHeaders(headers), body, timeoutMs }, signal);
        return { headers: parseHeaders(reply.headers), value: reply.body };
      } catch (error) {
        if (!hasCode(error, 'NO_RESPONDERS', 'TIMEOUT')) throw error;
        const hint =
          error.code === 'TIMEOUT'
            ? 'Something is subscribed, and may have acted on the request. It could also be a listener that never replies.'
            : 'Nobody got the request. Check the subject, and that the service is running.';
        throw new WeirError(error.code, error.message, { hint });
      }
    },
  };
}
