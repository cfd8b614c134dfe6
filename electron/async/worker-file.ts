/** A worker's file beside the calling module: TypeScript when run from source, JavaScript in the flat bundle. */
export function workerFile(name: string, callerUrl: string): URL {
  return new URL(`./${name}${callerUrl.endsWith('.ts') ? '.ts' : '.js'}`, callerUrl);
}
