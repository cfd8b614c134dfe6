import { useEffect, useState } from 'react';
import type { ComponentType, ReactNode } from 'react';

/**
 * A component whose code loads when it is first shown. React's `lazy` would hold it back for 300 ms
 * behind its fallback, which is many times what a local file takes.
 */
export function deferred<Props extends object>(load: () => Promise<ComponentType<Props>>): ComponentType<Props> {
  let loaded: ComponentType<Props> | undefined;
  return function Deferred(props: Props): ReactNode {
    const [{ View, error }, setState] = useState<{ View?: ComponentType<Props>; error?: Error }>({ View: loaded });
    useEffect(() => {
      if (View) return;
      load().then(
        (component) => setState({ View: (loaded = component) }),
        (cause: Error) => setState({ error: cause }),
      );
    }, [View]);
    if (error) throw error;
    return View ? <View {...props} /> : null;
  };
}
