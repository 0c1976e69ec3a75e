<model xmlns="http://www.ibm.com/wbim/bomSchema1.0">
  <processModel>
    <processes>
      <process name="Pack">
        <inputs><input name="i" minimum="0"/><inputCriterion name="in"><input name="i"/></inputCriterion></inputs>
        <outputs><output name="o"/><outputCriterion name="out"><output name="o"/><relatedInputCriteria><inputCriterion name="in"/></relatedInputCriteria></outputCriterion></outputs>
        <flowContent>
          <task name="Wrap">
            <inputs><input name="i"/><inputCriterion name="in"><input name="i"/></inputCriterion></inputs>
            <outputs><output name="o"/><outputCriterion name="out"><output name="o"/></outputCriterion></outputs>
          </task>
          <connection name="c1"><source contactPoint="i"/><target node="Wrap" contactPoint="i"/></connection>
          <connection name="c2"><source node="Wrap" contactPoint="o"/><target contactPoint="o"/></connection>
        </flowContent>
      </process>
      <process name="Order">
        <flowContent>
          <startNode name="start"/>
          <decision name="Paid">
            <inputBranch name="in"><input name="i"/></inputBranch>
            <outputBranch name="yes"><output name="y"/></outputBranch>
            <outputBranch name="no"><output name="n"/></outputBranch>
          </decision>
          <callToProcess name="Packing" process="Pack"/>
          <endNode name="end"/>
          <stopNode name="stop"/>
          <connection name="c1"><source node="start"/><target node="Paid" contactPoint="i"/></connection>
          <connection name="c2"><source node="Paid" contactPoint="y"/><target node="Packing" contactPoint="i"/></connection>
          <connection name="c3"><source node="Paid" contactPoint="n"/><target node="stop"/></connection>
          <connection name="c4"><source node="Packing" contactPoint="o"/><target node="end"/></connection>
        </flowContent>
      </process>
    </processes>
  </processModel>
</model>
