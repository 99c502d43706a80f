import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { UnitList } from './list/unit-list.js';
import { Overview } from './overview/overview.js';
import { TokenForm } from './parts/token-form.js';
import { isConnected } from './server/request.js';
import { token } from './server/token.js';
import { useStore } from './store.js';
import { UnitPage } from './unit/unit-page.js';
import { linkTo, type View, view } from './view.js';

const TITLES: Record<View['screen'], string> = { campaigns: 'Campaigns', units: 'Units', unit: 'Unit' };

export function App(): JSX.Element {
  const { screen, params } = useStore(view);
  const hasToken = useStore(token) !== null;
  const connected = useStore(isConnected);
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    document.title = `${TITLES[screen]} · dcapi`;
    // The link that was followed is gone, and the keyboard would start again from the top of the document.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [screen, params.name]);
  return (
    <>
      <header class="top">
        <div class="top-inner">
          <span class="brand">
            <img src="icon.svg" alt="" width="16" height="16" /> dcapi
          </span>
          <nav aria-label="Screens">
            {(['campaigns', 'units'] as const).map((each) => (
              <a key={each} href={linkTo(each)} aria-current={each === screen ? 'page' : undefined}>
                {TITLES[each]}
              </a>
            ))}
          </nav>
          {hasToken && <span class={`state ${connected ? 'ok' : 'failed'}`}>{connected ? 'Live' : 'Offline'}</span>}
        </div>
        {!connected && (
          <p class="lost" role="alert">
            The connection to the server is lost, so what you see may be out of date. The page keeps trying.
          </p>
        )}
      </header>
      <main ref={main} tabIndex={-1}>
        {hasToken ? <Screen screen={screen} params={params} /> : <TokenForm />}
      </main>
    </>
  );
}

function Screen({ screen, params }: View): JSX.Element {
  if (screen === 'unit') return <UnitPage key={params.name} name={params.name ?? ''} params={params} />;
  return screen === 'units' ? <UnitList params={params} /> : <Overview />;
}
