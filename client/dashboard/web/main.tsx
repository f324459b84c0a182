import "uplot/dist/uPlot.min.css";
import "./style/font.css";
import "./style/base.css";
import "./style/flame.css";
import "./style/parts.css";
import "./style/views.css";
import { render } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Clock } from "./data/loading";
import { isBusy, LOCKED_OUT, signIn } from "./data/proxy";
import { fixedSpan, REFRESH_SECONDS } from "./data/time";
import { useView, type View } from "./data/view";
import { Problem } from "./parts/panel";
import { Theme, useTheme } from "./parts/theme";
import { Fleet } from "./views/fleet";
import { Header } from "./views/header";
import { JvmPage } from "./views/jvm";

const pageOf = (url: string) => url.match(/[#&](jvm|tab|last)=[^&]*/g)?.join();

function Pages({ view }: { view: View }) {
  const [now, setNow] = useState(Date.now);
  const clock = useMemo(() => ({ now, refresh: () => setNow(Date.now()) }), [now]);
  useEffect(() => {
    // Another page is about the present, not about the last refresh.
    const onMove = ({ oldURL, newURL }: HashChangeEvent) => {
      if (pageOf(oldURL) !== pageOf(newURL)) setNow(Date.now());
    };
    addEventListener("hashchange", onMove);
    return () => removeEventListener("hashchange", onMove);
  }, []);
  const seconds = view.jvm && fixedSpan(view) ? 0 : (REFRESH_SECONDS.get(view.refresh ?? "") ?? 0);
  useEffect(() => {
    if (seconds === 0) return undefined;
    // A slow answer is awaited, not asked for again.
    const timer = setInterval(
      () => !isBusy() && !document.hidden && setNow(Date.now()),
      1000 * seconds,
    );
    return () => clearInterval(timer);
  }, [seconds]);
  return (
    <Clock.Provider value={clock}>
      {view.jvm ? (
        <JvmPage
          key={`${view.daemon ?? ""} ${view.jvm}`}
          daemon={view.daemon ?? ""}
          id={view.jvm}
        />
      ) : (
        <>
          <Header />
          <main>
            <Fleet />
          </main>
        </>
      )}
    </Clock.Provider>
  );
}

function SignIn({ done }: { done: () => void }) {
  const [refused, setRefused] = useState(false);
  const submit = async (form: HTMLFormElement) => {
    const address = form.querySelector("input")?.value ?? "";
    if (await signIn(address.trim().split("token=").at(-1))) done();
    else setRefused(true);
  };
  return (
    <form
      class="panel sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        void submit(event.currentTarget);
      }}
    >
      <h1>This browser has not been admitted</h1>
      <p>
        Each address that <code>jvmtap dashboard</code> prints works once. Paste the last one here
        to go on to this view.
      </p>
      <input aria-label="The printed address" placeholder="http://127.0.0.1:…/#token=…" required />
      <button>Continue</button>
      <Problem text={refused ? "That address is wrong or has been used." : undefined} />
    </form>
  );
}

function App() {
  const view = useView();
  const theme = useTheme();
  const [admitted, setAdmitted] = useState<boolean>();
  useLayoutEffect(() => {
    const check = () => void signIn().then(setAdmitted);
    check();
    addEventListener(LOCKED_OUT, check);
    return () => removeEventListener(LOCKED_OUT, check);
  }, [view.token]);
  if (admitted === undefined) return null;
  return (
    <Theme.Provider value={theme}>
      {admitted ? <Pages view={view} /> : <SignIn done={() => setAdmitted(true)} />}
    </Theme.Provider>
  );
}

// Charts draw their text once, so the font must be there first.
void document.fonts.load('11px "Inter"').then(() => render(<App />, document.body));
