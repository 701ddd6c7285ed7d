package trx_test

import (
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/trx"
)

const testngReport = `<testng-results total="3"><reporter-output/><suite name="all"><groups><group><method name="rows"/></group></groups><test name="unit"><class name="shop.Cart">
<test-method name="open" is-config="true" status="PASS"/>
<test-method name="close" is-config="true" status="FAIL"><exception class="IOException"><message>still open</message></exception></test-method>
<test-method name="close" is-config="true" status="FAIL"><exception class="IOException"><message>still open</message></exception></test-method>
<test-method name="rows" status="FAIL" duration-ms="1500"><params>
  <param index="0"><value>
    <![CDATA[kim@abcdef.test]]>
  </value></param><param index="1"><value is-null="true"/></param><param index="2"><value>shop.Item@7ac7a4e4</value></param></params>
  <exception class="AssertionError"><message><![CDATA[1 < 2]]></message><full-stacktrace>
    <![CDATA[AssertionError: 1 < 2
at shop.Cart.rows(Cart.java:9)]]></full-stacktrace></exception></test-method>
<test-method name="later" status="SKIP"><exception class="org.testng.SkipException"><message>Not yet</message></exception></test-method>
<test-method name="throws" status="PASS"><exception class="IOException"><message>expected</message></exception></test-method>
</class></test></suite></testng-results>`

func TestTestNG(t *testing.T) {
	equal(t, parse(t, testngReport, everything), &trx.Report{
		Format: trx.TestNG, TotalTests: 3, Passed: 1, Failed: 1, Skipped: 1, RunErrors: []string{"shop.Cart.close: still open"},
		Results: []trx.Result{
			{TestName: "shop.Cart.rows(kim@abcdef.test, null, shop.Item)", Outcome: trx.Failed, Duration: "1.5s",
				ErrorMessage: "1 < 2", StackTrace: "AssertionError: 1 < 2\nat shop.Cart.rows(Cart.java:9)"},
			{TestName: "shop.Cart.later", Outcome: trx.Skipped, ErrorMessage: "Not yet"},
			{TestName: "shop.Cart.throws", Outcome: trx.Passed},
		},
	})
}

func testngClass(methods ...string) string {
	return `<testng-results><suite><test><class name="C">` + strings.Join(methods, "") + "</class></test></suite></testng-results>"
}

const (
	testngPass    = `<test-method name="a" status="PASS"/>`
	testngFail    = `<test-method name="a" status="FAIL"><exception class="Last"/></test-method>`
	testngRetried = `<test-method name="a" status="SKIP" retried="true"><exception class="First"/></test-method>`
	testngSkip    = `<test-method name="a" status="SKIP"><exception class="First"/></test-method>`
)

func TestTestNGRetries(t *testing.T) {
	checkOutlines(t, trx.TestNG, []outlineCase{
		{"passes", testngClass(testngRetried, testngRetried, testngPass), []string{"Flaky C.a: First"}},
		{"out of order", testngClass(testngPass, testngRetried), []string{"Flaky C.a: First"}},
		{"never passes", testngClass(testngRetried, testngFail), []string{"Failed C.a: Last"}},
		{"no last attempt", testngClass(testngRetried), []string{"Failed C.a: First"}},
		{"before TestNG 7", testngClass(testngSkip, testngPass), []string{"Flaky C.a: First"}},
		{"skipped for its setup", testngClass(testngSkip), []string{"Skipped C.a: First"}},
		{"invocationCount", testngClass(testngFail, testngPass), []string{"Failed C.a: Last", "Passed C.a"}},
	})
}

func FuzzTestNG(f *testing.F) {
	fuzzFrom(f, testngReport, testngClass(testngPass, testngRetried, testngSkip, testngFail))
}
