import { z } from 'zod';
import type { ErrorTrace } from './error-trace.ts';

const code = z.string().regex(/^[\w. -]{1,64}$/);

/** For a trace from another process or from a file. It is apart so that `weir/pulsar` does not load zod. */
export const errorTraceSchema: z.ZodType<ErrorTrace> = z.object({
  code,
  brokerCode: code.exactOptional(),
  frames: z.array(z.string().regex(/^([\w$.#<>]{1,200} )?[\w.-]{1,200}:\d{1,9}$/)).max(10),
  cause: z.lazy(() => errorTraceSchema).exactOptional(),
});
