# Makes a fresh Windows machine ready, and then runs a nox session. It is ./bootstrap's twin.
$ErrorActionPreference = 'Stop'
Set-Location -LiteralPath $PSScriptRoot

$Usage = @'
usage: .\bootstrap.ps1 COMMAND [ARGUMENTS]
  e2e, lane          install programs, .venv and Qt, then run that nox session
  lint               install .venv, then run that nox session
  setup              install programs, .venv and Qt only
  packages, venv     install only the programs, or only .venv
'@
$QtVersion = '6.8.3'
$Chrome = 'Google/Chrome/Application/chrome.exe'
$VenvPython = '.venv/Scripts/python.exe'

function Stop-With([int]$Code, [string]$Message) {
    [Console]::Error.WriteLine("bootstrap: $Message")
    exit $Code
}

function Test-Program([string]$Name) {
    [bool](Get-Command $Name -CommandType Application -ErrorAction SilentlyContinue)
}

function Find-Python {
    # Windows PowerShell would stop at a line on stderr, such as that of the Store's placeholder.
    $ErrorActionPreference = 'Continue'
    foreach ($candidate in @($env:PYTHON, 'python', 'py', 'python3')) {
        if ($candidate -and (Test-Program $candidate)) {
            & $candidate -c 'import sys; sys.exit(sys.version_info < (3, 11))' *> $null
            if ($LASTEXITCODE -eq 0) { return $candidate }
        }
    }
    Stop-With 3 'Python 3.11 or newer is needed; install it, or set PYTHON to its path'
}

function Install-Package([string]$ForChoco, [string]$ForWinget) {
    Write-Host "bootstrap: installing $ForChoco"
    if (Test-Program choco) {
        choco install --yes --no-progress $ForChoco
    } elseif (Test-Program winget) {
        winget install --exact --id $ForWinget --accept-package-agreements --accept-source-agreements
    } else {
        Stop-With 3 "there is neither choco nor winget; install $ForChoco, and put it on PATH"
    }
    if ($LASTEXITCODE -ne 0) { Stop-With 3 "couldn't install $ForChoco; choco needs an administrator" }
    # An installer changes the PATH of later shells only.
    foreach ($scope in 'Machine', 'User') {
        $env:PATH += ';' + [Environment]::GetEnvironmentVariable('PATH', $scope)
    }
}

function Install-Programs {
    if (-not (Test-Program git)) { Install-Package git Git.Git }
    if (-not (Test-Program ffmpeg)) { Install-Package ffmpeg Gyan.FFmpeg }
    if (-not (Test-Program cmake)) { Install-Package cmake Kitware.CMake }
    $places = $env:ProgramFiles, ${env:ProgramFiles(x86)}, $env:LOCALAPPDATA
    if (-not ($places | Where-Object { $_ -and (Test-Path -LiteralPath "$_/$Chrome") })) {
        Install-Package googlechrome Google.Chrome
    }
}

function Install-Venv {
    $sources = (Get-FileHash pyproject.toml, constraints.txt).Hash -join ' '
    $stamp = '.venv/installed-from'
    if ((Test-Path $stamp) -and (Test-Path .venv/Scripts/desklane.exe) -and
        (Get-Content $stamp) -eq $sources) { return }
    Write-Host 'bootstrap: installing desklane and its tools into .venv'
    & $Python -m venv .venv
    if ($LASTEXITCODE -ne 0) { Stop-With 3 "$Python couldn't make .venv; its own message is above" }
    & $VenvPython -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
    if ($LASTEXITCODE -ne 0) { Stop-With 3 "pip couldn't install the project; its own message is above" }
    Set-Content $stamp $sources
}

# For the Qt fixture, which also needs Visual Studio's C++ compiler.
function Install-Qt {
    if (Test-Path ".venv/qt/$QtVersion/*/bin/windeployqt.exe") { return }
    Write-Host "bootstrap: installing Qt $QtVersion into .venv"
    & $VenvPython -m pip install --quiet 'aqtinstall~=3.3'
    Push-Location .venv  # aqt leaves its log where it runs.
    & ./Scripts/python.exe -m aqt install-qt windows desktop $QtVersion win64_msvc2022_64 --archives qtbase --outputdir qt
    Pop-Location
    if ($LASTEXITCODE -ne 0) { Stop-With 3 "aqt couldn't install Qt; its own message is above" }
}

$Session = "$($args | Select-Object -First 1)"
$Rest = @($args | Select-Object -Skip 1)
if ($Rest.Count -and $Rest[0] -eq '--') { $Rest = @($Rest | Select-Object -Skip 1) }
if ($Session -in '-h', '--help') { Write-Host $Usage; exit 0 }
if ($Session -notin 'e2e', 'lane', 'lint', 'setup', 'packages', 'venv') { Stop-With 2 $Usage }
$NeedsDesktop = $Session -notin 'lint', 'venv'

$Python = Find-Python
if ($NeedsDesktop) { Install-Programs }
if ($Session -eq 'packages') { exit 0 }
Install-Venv
if ($NeedsDesktop) { Install-Qt }
if ($Session -in 'setup', 'venv') { exit 0 }
$env:PATH = "$PSScriptRoot\.venv\Scripts;$env:PATH"
& .venv/Scripts/nox.exe -s $Session '--' @Rest
exit $LASTEXITCODE
