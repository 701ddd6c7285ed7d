# Sourced by the other scripts, so that nothing they run can reach a real service.
for base in HLX_HELIX_URL HLX_AZDO_URL HLX_AZDO_TESTS_URL HLX_MAESTRO_URL GITHUB_API_URL HLX_AKA_URL AZURE_AUTHORITY_HOST; do
	export "$base=http://127.0.0.1:9"
done
unset HLX_VALKEY_URL # the tests start their own
