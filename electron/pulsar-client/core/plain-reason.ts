const JAVA_EXCEPTION = /\b(?:[a-z]\w*\.)+[A-Z][\w$]*(?:Exception|Error): (?=\S)/g;

/** A broker wraps a cause in the class name of each exception that it passed through. */
export function plainReason(reason: string): string {
  return reason.replace(JAVA_EXCEPTION, '').replace(/ error code: (-?\d+)/, ' (error $1)');
}
