package classify

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A wording is what VSTest prints in one language, and how .NET Framework words a frame in it.
type wording struct {
	failed, passed, skipped string
	message, stack, output  string // the headings under a failed test
	runFailed, runAborted   string
	at, line                string
}

// wordings are those of vstest.console's resources in .NET SDK 10. English is first.
var wordings = []wording{
	{"Failed", "Passed", "Skipped", "Error Message:", "Stack Trace:", "Standard Output Messages:", "Test Run Failed.", "The active test run was aborted.", "at", "line"},
	{"Neúspěšné", "Úspěšné", "Přeskočeno", "Chybová zpráva:", "Trasování zásobníku:", "Zprávy standardního výstupu:", "Testovací běh nebyl úspěšný.", "Aktivní testovací běh se přerušil.", "v", "řádek"},
	{"Fehler", "Bestanden", "Übersprungen", "Fehlermeldung:", "Stapelverfolgung:", "Standardausgabemeldungen:", "Fehler beim Testlauf.", "Der aktive Testlauf wurde abgebrochen.", "bei", "Zeile"},
	{"Con error", "Correctas", "Omitidas", "Mensaje de error:", "Seguimiento de la pila:", "Mensajes de salida estándar:", "No se pudo ejecutar la serie de pruebas.", "Se ha anulado la serie de pruebas activa.", "en", "línea"},
	{"Échoué", "Réussi", "Ignoré", "Message d'erreur :", "Arborescence des appels de procédure :", "Messages de sortie standard :", "Échec de la série de tests.", "La série de tests active a été abandonnée.", "à", "ligne"},
	{"Non superato", "Superato", "Ignorato", "Messaggio di errore:", "Analisi dello stack:", "Messaggi di output standard:", "L'esecuzione dei test non è riuscita.", "L'esecuzione dei test attivi è stata interrotta.", "in", "riga"},
	{"失敗", "成功", "スキップ", "エラー メッセージ:", "スタック トレース:", "標準出力メッセージ:", "テストの実行に失敗しました。", "アクティブなテストの実行が中止されました。", "場所", "行"},
	{"실패", "통과", "건너뜀", "오류 메시지:", "스택 추적:", "표준 출력 메시지:", "테스트 실행이 실패했습니다.", "활성 테스트 실행이 중단되었습니다.", "위치:", "줄"},
	{"Niepowodzenie", "Powodzenie", "Pominięto", "Komunikat o błędzie:", "Ślad stosu:", "Standardowe komunikaty wyjściowe:", "Przebieg testu nie powiódł się.", "Aktywny przebieg testu został przerwany.", "w", "wiersz"},
	{"Com falha", "Aprovado", "Ignorado", "Mensagem de erro:", "Rastreamento de pilha:", "Mensagens de saída padrão:", "Falha na Execução de Teste.", "A execução de teste ativa foi anulada.", "em", "linha"},
	{"Не пройден", "Пройден", "Пропущен", "Сообщение об ошибке:", "Трассировка стека:", "Стандартные выходные сообщения:", "Сбой тестового запуска.", "Активный тестовый запуск прерван.", "в", "строка"},
	{"Başarısız", "Başarılı", "Atlandı", "Hata İletisi:", "Yığın İzleme:", "Standart Çıkış İletileri:", "Test Çalıştırması Başarısız.", "Etkin test çalıştırması iptal edildi.", "konum:", "satır"},
	{"失败", "已通过", "已跳过", "错误消息:", "堆栈跟踪:", "标准输出消息:", "测试运行失败。", "活动的测试运行已中止。", "在", "行号"},
	{"失敗", "已通過", "已跳過", "錯誤訊息:", "堆疊追蹤:", "標準輸出訊息:", "測試回合失敗。", "使用中的測試回合已中止。", "於", "行"},
}

// translated returns a pattern for a phrase in every language.
func translated(phrase func(wording) string) string { return anyOf(wordings, phrase) }

func anyOf(languages []wording, phrase func(wording) string) string {
	var all []string
	for _, w := range languages {
		all = append(all, regexp.QuoteMeta(phrase(w)))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "|")
}

// vstestReport takes a failed test's lines up to the next result or the summary.
func vstestReport() extent {
	results := translated(func(w wording) string { return w.failed }) + "|" + translated(func(w wording) string { return w.passed }) +
		"|" + translated(func(w wording) string { return w.skipped })
	isResult := lazyMatcher(`^\s{0,2}(?:` + results + `)(?:!| \S.*\]$| \w+[.+]\S+$)|^(?:Results File|Test Run|Total tests|Attachments|Test run for)`)
	return func(_ []string, next string) bool {
		text := strings.TrimSpace(next)
		return !strings.HasPrefix(text, "Finished: ") && (indentOf(next) > 2 || isBanner(text) || !isResult(next))
	}
}

// translatedRules know dotnet test in the other languages.
func translatedRules() []rule {
	inOthers := func(phrase func(wording) string) string { return `(?:` + anyOf(wordings[1:], phrase) + `)` }
	failed := inOthers(func(w wording) string { return w.failed })
	return []rule{
		{role: verdict, category: TestFailure, runner: dotnetTest, tool: "dotnet", extent: vstestReport(), pattern: `^  ` + failed + ` (?P<test>\S.*) \[(?:< )?\d[\d.]* ?(?:ms|s|m|h)\b[^\]]*\]$`,
			example: "  Fehler Widget.Tests.Dial.Retries [12 ms]\n  Fehlermeldung:\n   Assert.True() Failure"},
		{role: echo, category: TestFailure, pattern: `^` + failed + `!\D+[1-9]|^` + inOthers(func(w wording) string { return w.runFailed }) + `$`,
			example: "Fehler beim Testlauf."},
		{role: testsPassed, pattern: `^` + inOthers(func(w wording) string { return w.passed }) + `!\D+0\D`,
			example: "Bestanden!   : Fehler:     0, erfolgreich:    12"},
		{role: verdict, category: Crash, aftermath: true, title: hostCrashed, pattern: `^` + inOthers(func(w wording) string { return w.runAborted }),
			example: "Der aktive Testlauf wurde abgebrochen. Grund: Der Testhostprozess ist abgestürzt."},
	}
}

type bannerKind int

const (
	messageBanner bannerKind = iota + 1
	laterBanner              // the error ends here
)

var banners = sync.OnceValue(func() map[string]bannerKind {
	kinds := map[string]bannerKind{}
	for _, w := range wordings {
		kinds[w.message], kinds[w.stack], kinds[w.output] = messageBanner, laterBanner, laterBanner
	}
	return kinds
})

// isBanner recognises a heading under a failed test of VSTest's.
func isBanner(text string) bool { return strings.HasSuffix(text, ":") && banners()[text] != 0 }

// cutFrameWord cuts "at " from a frame, in any language.
func cutFrameWord(text string) (frame string, ok bool) {
	word, frame, _ := strings.Cut(text, " ")
	if word == "at" {
		return frame, true
	}
	// The other words are common in prose.
	method, _, isCall := strings.Cut(frame, "(")
	isMethod := isCall && strings.Contains(method, ".") && !strings.Contains(method, " ")
	return frame, isMethod && slices.ContainsFunc(wordings, func(w wording) bool { return w.at == word })
}

var translatedPosition = lazyRegexp(`\) (?:(?P<file>\S.*?) içinde|\S+ (?P<file>\S.*?)): ?(?:` + translated(func(w wording) string { return w.line }) + `) (?P<line>\d+)\.?$`)
