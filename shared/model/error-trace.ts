/**
 * What a log may keep of an error. Its text is left out: that can quote a key, a value, a filter or a secret.
 * The codes say what happened, and the frames say where.
 */
export interface ErrorTrace {
  /** Weir's code, the system's (such as ECONNREFUSED), or else the error's class. */
  code: string;
  brokerCode?: string;
  /** Innermost first, as `function file:line`. */
  frames: string[];
  cause?: ErrorTrace;
}

const MAX_FRAMES = 6;
const MAX_CAUSES = 3;
const CODE = /^[\w.-]{1,64}$/;
const FRAME =
  /^ {4}at (?:async )?(?:new )?(?:([\w$.#<>]+) (?:\[as \w+\] )?\()?.*[/\\]([\w.-]+\.[cm]?[jt]sx?):(\d+):\d+\)?$/;

function isCode(value: unknown): value is string {
  return typeof value === 'string' && CODE.test(value);
}

function framesOf({ stack = '', message }: Error): string[] {
  // A stack begins with the error's text, which may itself hold a stack, as a dead letter's header does.
  const textAt = stack.indexOf(message === '' ? '\n' : `: ${message}\n`);
  if (textAt < 0) return [];
  const lines = stack.slice(textAt + message.length).split('\n');
  const frames = lines.slice(1).flatMap((line) => {
    const [, name, file, lineNumber] = FRAME.exec(line) ?? [];
    return file ? [`${name ? `${name} ` : ''}${file}:${lineNumber}`] : [];
  });
  return frames.slice(0, MAX_FRAMES);
}

export function traceError(error: unknown, causesLeft = MAX_CAUSES): ErrorTrace {
  if (!(error instanceof Error)) {
    // A `Failure` is an error that crossed a thread.
    const code = (error as { code?: unknown } | null | undefined)?.code;
    return { code: isCode(code) ? code : `thrown ${typeof error}`, frames: [] };
  }
  // `serverError` is a broker's code that the error's text already names.
  const named = error as { code?: unknown; brokerCode?: unknown; serverError?: unknown };
  const code = [named.code, error.name].find(isCode) ?? 'Error';
  const brokerCode = [named.brokerCode, named.serverError].find(isCode);
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  return {
    code,
    ...(brokerCode !== undefined && { brokerCode }),
    frames: framesOf(error),
    ...(cause !== undefined && causesLeft > 0 && { cause: traceError(cause, causesLeft - 1) }),
  };
}
