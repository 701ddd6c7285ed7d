package fake

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"time"
)

// Who darc signs in as, and what Entra makes of its refresh token.
const (
	MaestroApp    = "54c17f3d-7325-4eca-9db7-f090bfc765a8"
	MaestroTenant = "72f988bf-86f1-41af-91ab-2d7cd011db47"
	RefreshToken  = "darc-refresh-token"
	RenewedToken  = "renewed-access-token"

	darcUser  = "11111111-aaaa-4bbb-8ccc-222222222222"
	darcScope = "api://" + MaestroApp + "/Maestro.User"
)

// Entra renews tokens for Maestro's application.
type Entra struct {
	recorder
	URL string
}

// NewEntra starts the server on loopback.
func NewEntra() *Entra {
	e := &Entra{}
	api := http.NewServeMux()
	api.HandleFunc("POST /"+MaestroTenant+"/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("grant_type") != "refresh_token" || r.FormValue("client_id") != MaestroApp || r.FormValue("client_info") != "1" ||
			r.FormValue("scope") != darcScope+" openid offline_access profile" || r.FormValue("refresh_token") != RefreshToken {
			writeJSON(w, http.StatusBadRequest, `{"error":"invalid_grant","error_description":`+quote("AADSTS700082: The refresh token "+r.FormValue("refresh_token")+" has expired.")+`}`)
			return
		}
		who := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"uid":%q,"utid":%q}`, darcUser, MaestroTenant))
		writeJSON(w, http.StatusOK, fmt.Sprintf(`{"token_type":"Bearer","scope":%q,"expires_in":3599,"ext_expires_in":3599,"access_token":%q,"refresh_token":"another-refresh-token","client_info":%q}`, darcScope, RenewedToken, who))
	})
	e.URL = e.serve(false, api)
	e.start()
	return e
}

// DarcRecord is the content of darc's record of a sign-in.
func DarcRecord() string {
	return fmt.Sprintf(`{"username":"mona@example.com","authority":"login.microsoftonline.com","homeAccountId":"%s.%s","tenantId":%[2]q,"clientId":%q,"version":"1.0"}`, darcUser, MaestroTenant, MaestroApp)
}

// DarcCache is the content of an MSAL cache that holds one sign-in to the app.
func DarcCache(app, accessToken string, expires time.Time, refreshToken string) string {
	home := darcUser + "." + MaestroTenant
	owner := fmt.Sprintf(`"home_account_id":%q,"environment":"login.windows.net"`, home)
	key := home + "-login.windows.net-"
	return fmt.Sprintf(`{"AccessToken":{"%[1]saccesstoken-%[3]s-%[4]s-api://%[3]s/maestro.user":{%[2]s,"client_id":%[3]q,"credential_type":"AccessToken","secret":%[5]q,`+
		`"realm":%[4]q,"target":"api://%[3]s/Maestro.User","cached_at":"%[6]d","expires_on":"%[7]d","extended_expires_on":"%[7]d"}},`+
		`"RefreshToken":{"%[1]srefreshtoken-%[3]s--":{%[2]s,"client_id":%[3]q,"credential_type":"RefreshToken","secret":%[8]q}},"IdToken":{},`+
		`"Account":{"%[1]s%[4]s":{%[2]s,"realm":%[4]q,"local_account_id":%[9]q,"username":"mona@example.com","authority_type":"MSSTS"}},`+
		`"AppMetadata":{"appmetadata-login.windows.net-%[3]s":{"environment":"login.windows.net","client_id":%[3]q}}}`,
		key, owner, app, MaestroTenant, accessToken, expires.Add(-time.Hour).Unix(), expires.Unix(), refreshToken, darcUser)
}
