<?xml version="1.0" encoding="utf-8"?>
<!-- Written by desklane, which replaces this file. -->
<testsuites name="calc" tests="1" failures="1" errors="0" skipped="0" time="5.096">
  <testsuite name="native" tests="1" failures="1" errors="0" skipped="0" time="5.096">
    <properties>
      <property name="source_sha" value="0b167e1c2f0a47f2604eef5b660cbe03b08344f9" />
      <property name="platform" value="linux" />
      <property name="verdict" value="fail" />
    </properties>
    <testcase classname="native" name="calc-wrong" time="5.096" file="lanes/native/test_calc.py" line="6">
      <properties>
        <property name="outcome" value="failed" />
        <property name="toolkit" value="unknown" />
        <property name="driver_route" value="composite" />
        <property name="node_id" value="lanes/native/test_calc.py::test_wrong" />
        <property name="rerun" value="desklane lane native --cell calc-wrong" />
        <property name="screenshot" value="native/recordings/calc-wrong-pid24748-001/failure/screenshot-20261225T161316.291450Z.png" />
        <property name="video" value="native/recordings/calc-wrong-pid24748-001/recording.mp4" />
        <property name="trajectory" value="native/recordings/calc-wrong-pid24748-001/trajectory.json" />
        <property name="widget_state" value="native/recordings/calc-wrong-pid24748-001/failure/widget_state.json" />
        <property name="test_log" value="native/recordings/calc-wrong-pid24748-001/failure/test.log" />
        <property name="driver_log" value="native/recordings/calc-wrong-pid24748-001/failure/driver.log" />
        <property name="app_log" value="native/recordings/calc-wrong-pid24748-001/app.log" />
      </properties>
      <failure type="error" message="assert '0' == '42'">assert '0' == '42'
  
  - 42
  + 0
  at:     lanes/native/test_calc.py:6</failure>
      <system-out>
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/failure/screenshot-20261225T161316.291450Z.png]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/recording.mp4]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/trajectory.json]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/failure/widget_state.json]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/failure/test.log]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/failure/driver.log]]
[[ATTACHMENT|native/recordings/calc-wrong-pid24748-001/app.log]]
</system-out>
    </testcase>
  </testsuite>
</testsuites>
