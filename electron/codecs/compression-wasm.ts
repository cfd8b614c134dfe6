import { createRequire } from 'node:module';
import type * as WasmUtils from '@platformatic/wasm-utils';

type WasmCodecs = typeof WasmUtils;

let loaded: WasmCodecs | undefined;

/** Compiles the WebAssembly on first use, so that importing a codec costs nothing at start-up. */
export function wasmCodecs(): WasmCodecs {
  return (loaded ??= createRequire(import.meta.url)('@platformatic/wasm-utils') as WasmCodecs);
}
