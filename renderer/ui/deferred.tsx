import { useEffect, useState } from 'react';
import type { ComponentType, ReactNode } from 'react';

type DeferredComponent<Props> = ComponentType<Props> & {
  /** Loads its code now, after which it shows without a pause. */
  preload: () => Promise<void>;
};

/**
 * A component whose code loads when it is first shown. React's `lazy` would hold it back for 300 ms
 * behind its fallback, which is many times what a local file takes.
 */
export function deferred<Props extends object>(load: () => Promise<ComponentType<Props>>): DeferredComponent<Props> {
  let loaded: ComponentType<Props> | undefined;
  function Deferred(props: Props): ReactNode {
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
  }
  Deferred.preload = async (): Promise<void> => {
    loaded = await load();
  };
  return Deferred;
}
